#pragma once

#include <algorithm>

#include "base/error.hpp"
#include "coll/collective.hpp"
#include "coll/shm/channel.hpp"

namespace copse::coll::shm {

// The beats of one collective, numbered from 0: `bytes` cut into pieces, each of which takes one
// beat for each of `lanes`. All ranks cut alike. It is the base of the shared-memory algorithms.
class Beats : Pinned {
 public:
  static constexpr bool uses_messages = false;
  static constexpr std::size_t short_piece_bytes = 8 * kib;

  Doorbell& doorbell() const { return channel_.doorbell(); }

 protected:
  Beats(Channel& channel, const Collective& call, std::size_t bytes, std::size_t piece_bytes,
        int lanes = 1)
      : channel_(channel), call_(call), facts_(facts_of(call)), ticket_(channel.take_ticket()) {
    cut(bytes, piece_bytes, lanes);
  }
  ~Beats() { channel_.end_turn(ticket_); }

  // Smaller pieces let the reader start sooner, and larger ones take fewer beats (bench/race,
  // 4 KiB to 1 MiB).
  static std::size_t usual_piece_bytes(std::size_t bytes) {
    return bytes <= 128 * kib ? short_piece_bytes : Board::chunk_bytes;
  }

  // Nothing below may be used before this is true.
  bool has_turn() {
    if (!started_ && channel_.is_turn_of(ticket_)) {
      started_ = true;
      first_ = channel_.own().finished.load(std::memory_order_relaxed);
    }
    return started_;
  }

  bool has_started() const { return started_; }

  Channel& channel() const { return channel_; }
  const Collective& call() const { return call_; }
  int rank() const { return channel_.rank(); }
  int ranks() const { return channel_.ranks(); }
  // As in a Ring, but for a distance below ranks(), which spares the division.
  int ahead(int distance) const {
    return rank() + distance - (rank() + distance < ranks() ? 0 : ranks());
  }

  std::size_t total_bytes() const { return bytes_; }
  std::size_t count() const { return count_; }
  std::uint64_t absolute(std::size_t beat) const { return first_ + beat; }
  std::size_t piece_at(std::size_t offset_bytes) const {
    return count_ == 1 ? 0 : offset_bytes / piece_bytes_;
  }
  std::size_t offset_of(std::size_t piece) const { return piece * piece_bytes_; }
  std::size_t bytes_of(std::size_t piece) const {
    return std::min(piece_bytes_, bytes_ - offset_of(piece));
  }
  // Empty beyond the end of a view that is shorter than the longest.
  datav::View part(const datav::View& view, std::size_t piece) const {
    const std::size_t offset = std::min(offset_of(piece), view.bytes());
    return view.excerpt(offset, std::min(piece_bytes_, view.bytes() - offset));
  }

  // Once these beats are finished, goes on with others.
  void follow_with(std::size_t bytes, std::size_t piece_bytes, int lanes) {
    first_ += count_;
    cut(bytes, piece_bytes, lanes);
  }

  // Where this rank may write a piece, or null while others still read what was there.
  std::byte* reserve(std::size_t beat) const {
    return channel_.has_room(absolute(beat), bytes_) ? place(rank(), beat) : nullptr;
  }

  // `pair_bytes` is a length that only the writer and its reader have alike.
  void publish(std::size_t beat, std::size_t pair_bytes = 0) const {
    slot(rank(), beat).stamp.store(stamp(beat, pair_bytes), std::memory_order_release);
    doorbell().ring();
  }

  // Reserves, writes and publishes a piece that consists of `piece` and then `rest`.
  bool try_offer(std::size_t beat, const datav::View& piece, std::size_t pair_bytes = 0,
                 const datav::View& rest = {}) const {
    std::byte* const space = reserve(beat);
    if (space == nullptr) return false;
    channel_.writer().write(piece, space);
    channel_.writer().write(rest, space + piece.bytes());
    publish(beat, pair_bytes);
    if (bytes_ <= most_claimed_bytes) claim(absolute(beat) + 2 * count_);
    return true;
  }

  bool has_published(int rank, std::size_t beat, std::size_t pair_bytes = 0) const {
    const std::uint64_t difference =
        slot(rank, beat).stamp.load(std::memory_order_acquire) ^ stamp(beat, pair_bytes);
    if (difference >> signature_bits != 0) return false;
    if (difference != 0) report_mismatch(rank, call_.op, call_.bytes, this->rank());
    channel_.note_finished(rank, first_);
    return true;
  }

  // Another rank's piece, or null until that rank has published it.
  std::byte* peek(int rank, std::size_t beat, std::size_t pair_bytes = 0) const {
    return has_published(rank, beat, pair_bytes) ? place(rank, beat) : nullptr;
  }

  std::byte* place(int rank, std::size_t beat) const {
    return channel_.place(rank, absolute(beat), bytes_);
  }

  // For bytes that this rank has read and no other will. It spoils them.
  void hand_back(std::byte* read, std::size_t bytes) const {
    if (bytes > most_claimed_bytes && channel_.wants_lines_back()) touch_lines(read, bytes);
  }

  // A view's bytes in one run, which lasts until the next such call.
  const std::byte* packed(const datav::View& view) const {
    if (view.is_contiguous()) return view.data();
    view.pack(channel_.spare_chunk(0));
    return channel_.spare_chunk(0);
  }

  // This rank will read nothing more of the beats before `end`.
  void finish(std::size_t end) const {
    channel_.own().finished.store(first_ + end, std::memory_order_release);
    doorbell().ring();
  }

 private:
  static constexpr int signature_bits = 16;
  // Claiming more takes longer than a short call waits (bench/race).
  static constexpr std::size_t most_claimed_bytes = kib;

  [[noreturn, gnu::cold, gnu::noinline]] static void report_mismatch(int other, Op op,
                                                                     std::size_t bytes, int rank) {
    fail(Fault::mismatch,
         "ranks disagree about a collective: rank {} of the communicator is not in the same {} "
         "of {} bytes as rank {}",
         other, name(op), bytes, rank);
  }

  static void touch_lines(std::byte* first, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += cache_line_bytes) first[at] = {};
  }

  // Takes the lines of a later call like this one from their last readers now, while this rank
  // would only wait. A store does that, and a prefetch does not (20% on bench/race).
  void claim(std::uint64_t later_beat) const {
    if (!channel_.has_room(later_beat, bytes_)) return;
    touch_lines(channel_.slot(rank(), later_beat).payload.data(), 1);
    if (bytes_ > Board::inline_bytes)
      touch_lines(channel_.place(rank(), later_beat, bytes_), bytes_);
  }

  // What all ranks must have alike.
  static std::uint64_t facts_of(const Collective& call) {
    const std::size_t bytes = traits(call.op).shape == Shape::unknown ? 0 : call.bytes;
    return (bytes * 1021 + call.root) * all_ops.size() + index(call.op);
  }

  void cut(std::size_t bytes, std::size_t piece_bytes, int lanes) {
    bytes_ = bytes;
    piece_bytes_ = piece_bytes;
    count_ = lanes * (bytes <= piece_bytes ? 1 : divide_up(bytes, piece_bytes));
  }

  // A few bits of the facts go in, so that most mismatches are reported.
  std::uint64_t stamp(std::size_t beat, std::size_t pair_bytes) const {
    const std::uint64_t signature = (facts_ + 65'521 * pair_bytes) * 0x9e3779b97f4a7c15;
    return (first_ + beat + 1) << signature_bits | signature >> (64 - signature_bits);
  }
  Board::Slot& slot(int rank, std::size_t beat) const {
    return channel_.slot(rank, absolute(beat));
  }

  Channel& channel_;
  const Collective& call_;
  std::size_t bytes_ = 0;
  std::size_t piece_bytes_ = 0;
  std::size_t count_ = 0;
  std::uint64_t facts_;
  std::uint64_t ticket_;
  std::uint64_t first_ = 0;
  bool started_ = false;
};

// Counts through beats in order, and through their pieces and lanes with them.
struct Cursor {
  std::size_t beat = 0;
  std::size_t piece = 0;
  int lane = 0;

  void advance(int lanes) {
    ++beat;
    if (++lane < lanes) return;
    lane = 0;
    ++piece;
  }
};

// Calls `step` for as long as it moves something.
Progress keep_going(auto step, auto is_done) {
  for (Progress progress = Progress::none;; progress = Progress::some) {
    if (!step()) return progress;
    if (is_done()) return Progress::done;
  }
}

}  // namespace copse::coll::shm
