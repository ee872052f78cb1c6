#pragma once

#include <algorithm>

#include "coll/collective.hpp"
#include "coll/shm/machine.hpp"

namespace copse::coll::shm {

// Smaller pieces let the reader start sooner, but between distant cores a round takes as long as
// copying 8 KiB (bench/race, 16 KiB to 1 MiB).
inline std::size_t usual_piece_bytes(const Channel& channel, std::size_t bytes) {
  return bytes < 4 * SharedSegment::chunk_bytes ? SharedSegment::chunk_bytes
                                                : channel.most_piece_bytes();
}

// A collective of any length: `bytes` cut into pieces, each of which takes one round for each of
// `lanes`. All ranks cut alike.
class Pipeline : public Machine {
 protected:
  Pipeline(Channel& channel, const Collective& call, std::size_t bytes, std::size_t piece_bytes,
           int lanes = 1)
      : Machine(channel, call.op, call.root, call.bytes), call_(call) {
    cut(bytes, piece_bytes, lanes);
  }

  const Collective& call() const { return call_; }

  std::size_t total_bytes() const { return bytes_; }
  std::size_t count() const { return count_; }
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

  // Once all rounds are finished, starts a second pipeline, whose rounds count from 0 again.
  void follow_with(std::size_t bytes, std::size_t piece_bytes, int lanes) {
    renumber(count_);
    cut(bytes, piece_bytes, lanes);
  }

  std::byte* place(int rank, std::size_t round) const {
    return channel().place(rank, absolute(round), bytes_);
  }

  // Where this rank may write a piece, or null while others still read what was there.
  std::byte* reserve(std::size_t round) const {
    return channel().has_room(absolute(round), bytes_) ? place(rank(), round) : nullptr;
  }

  // Reserves, writes and publishes a piece, which may come in two parts.
  bool try_publish(std::size_t round, const datav::View& piece, std::size_t block_bytes = 0,
                   const datav::View& rest = {}) const {
    std::byte* const space = reserve(round);
    if (space == nullptr) return false;
    channel().writer().write(space, piece);
    channel().writer().write(space + piece.bytes(), rest);
    publish(round, block_bytes);
    return true;
  }

  // Another rank's piece, or null until that rank has published it.
  std::byte* peek(int rank, std::size_t round) const {
    return has_published(rank, round) ? place(rank, round) : nullptr;
  }

  // Copies out what is meant for this rank.
  void take(std::byte* data, const datav::View& target) const {
    target.unpack(data);
    if (has_one_reader(call_.op, ranks())) channel().hand_back(data, target.bytes());
  }

  // Sets the pieces. A reader that is told another length may cut again, before it has finished any
  // round.
  void cut(std::size_t bytes, std::size_t piece_bytes, int lanes = 1) {
    bytes_ = bytes;
    piece_bytes_ = piece_bytes;
    count_ = lanes * (bytes <= piece_bytes ? 1 : divide_up(bytes, piece_bytes));
  }

 private:
  const Collective& call_;
  std::size_t bytes_ = 0;
  std::size_t piece_bytes_ = 0;
  std::size_t count_ = 0;
};

// Counts through rounds in order, and through their pieces and lanes with them.
struct Cursor {
  std::size_t round = 0;
  std::size_t piece = 0;
  int lane = 0;

  void advance(int lanes) {
    ++round;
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
