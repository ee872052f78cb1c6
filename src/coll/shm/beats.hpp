#pragma once

#include <algorithm>

#include "base/error.hpp"
#include "coll/collective.hpp"
#include "coll/shm/channel.hpp"

namespace copse::coll::shm {

// The beats of one collective: `bytes` cut into pieces, numbered from 0, that each take one beat.
// All ranks cut alike. It is the base of the shared-memory algorithms.
class Beats : Pinned {
 public:
  static constexpr bool uses_messages = false;

  Doorbell& doorbell() const { return channel_.doorbell(); }

 protected:
  Beats(Channel& channel, const Collective& call, std::size_t bytes, std::size_t piece_bytes)
      : channel_(channel),
        call_(call),
        bytes_(bytes),
        piece_bytes_(piece_bytes),
        count_(bytes <= piece_bytes ? 1 : divide_up(bytes, piece_bytes)),
        signature_(sign(call)),
        ticket_(channel.take_ticket()) {}
  ~Beats() { channel_.end_turn(ticket_); }

  // Smaller pieces let the reader start sooner, and larger ones take fewer beats (bench/race,
  // 4 KiB to 1 MiB).
  static std::size_t usual_piece_bytes(std::size_t bytes) {
    return bytes <= 128 * kib ? 8 * kib : Board::chunk_bytes;
  }

  // Nothing below may be used before this is true.
  bool has_turn() {
    if (!started_ && channel_.is_turn_of(ticket_)) {
      started_ = true;
      first_ = channel_.own().finished.load(std::memory_order_relaxed);
    }
    return started_;
  }

  Channel& channel() const { return channel_; }
  const Collective& call() const { return call_; }
  int rank() const { return channel_.rank(); }
  int ranks() const { return channel_.ranks(); }

  std::size_t count() const { return count_; }
  std::size_t piece_at(std::size_t offset_bytes) const {
    return count_ == 1 ? 0 : offset_bytes / piece_bytes_;
  }
  std::size_t offset_of(std::size_t piece) const { return piece * piece_bytes_; }
  std::size_t bytes_of(std::size_t piece) const {
    return std::min(piece_bytes_, bytes_ - offset_of(piece));
  }
  datav::View part(const datav::View& view, std::size_t piece) const {
    return view.excerpt(offset_of(piece), bytes_of(piece));
  }

  // Where this rank may write a piece, or null while others still read what was there.
  std::byte* reserve(std::size_t piece) const {
    const std::uint64_t depth = is_inline() ? Board::slot_count : Board::chunk_count;
    return channel_.has_room(first_ + piece, depth) ? place(rank(), piece) : nullptr;
  }

  void publish(std::size_t piece) const {
    slot(rank(), piece).stamp.store(stamp(piece), std::memory_order_release);
    doorbell().ring();
  }

  // Another rank's piece, or null until that rank has published it.
  const std::byte* peek(int rank, std::size_t piece) const {
    const std::uint64_t difference =
        slot(rank, piece).stamp.load(std::memory_order_acquire) ^ stamp(piece);
    if (difference == 0) return place(rank, piece);
    if (difference >> signature_bits == 0) {
      fail(Fault::mismatch,
           "ranks disagree about a collective: rank {} of the communicator is not in the same {} "
           "of {} bytes as rank {}",
           rank, name(call_.op), call_.bytes, this->rank());
    }
    return nullptr;
  }

  std::byte* place(int rank, std::size_t piece) const {
    return is_inline() ? slot(rank, piece).payload.data()
                       : channel_.board(rank).chunks[(first_ + piece) % Board::chunk_count].data();
  }

  // This rank will read nothing more of the pieces before `end`.
  void finish(std::size_t end) const {
    channel_.own().finished.store(first_ + end, std::memory_order_release);
    doorbell().ring();
  }

 private:
  static constexpr int signature_bits = 16;

  // A few bits of what all ranks must have alike, so that most mismatches are reported.
  static std::uint64_t sign(const Collective& call) {
    const std::uint64_t facts = (call.bytes * 1021 + call.root) * all_ops.size() + index(call.op);
    return facts * 0x9e3779b97f4a7c15 >> (64 - signature_bits);
  }

  bool is_inline() const { return bytes_ <= Board::inline_bytes; }
  std::uint64_t stamp(std::size_t piece) const {
    return (first_ + piece + 1) << signature_bits | signature_;
  }
  Board::Slot& slot(int rank, std::size_t piece) const {
    return channel_.board(rank).slots[(first_ + piece) % Board::slot_count];
  }

  Channel& channel_;
  const Collective& call_;
  std::size_t bytes_;
  std::size_t piece_bytes_;
  std::size_t count_;
  std::uint64_t signature_;
  std::uint64_t ticket_;
  std::uint64_t first_ = 0;
  bool started_ = false;
};

// Calls `step` for as long as it moves something.
Progress keep_going(auto step, auto is_done) {
  for (Progress progress = Progress::none;; progress = Progress::some) {
    if (!step()) return progress;
    if (is_done()) return Progress::done;
  }
}

}  // namespace copse::coll::shm
