#pragma once

#include <atomic>
#include <vector>

#include "base/pinned.hpp"
#include "base/scratch.hpp"
#include "coll/shm/board.hpp"

namespace copse::coll::shm {

// One rank's hold on the boards of a communicator. Its collectives use it one after another, in
// the order in which they took tickets.
class Channel : Pinned {
 public:
  Channel(int rank, int ranks) : rank_(rank), ranks_(ranks) {}
  ~Channel();

  // Gives the first ticket its turn. Until then a channel has no boards and no doorbell.
  void open(std::vector<Board*> boards);

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  Board& board(int rank) const { return *boards_[rank]; }
  Board& own() const { return *own_; }
  Doorbell& doorbell() const { return *doorbell_; }

  std::uint64_t take_ticket() { return tickets_++; }
  bool is_turn_of(std::uint64_t ticket) const {
    return turn_.load(std::memory_order_acquire) == ticket;
  }
  void end_turn(std::uint64_t ticket) { turn_.store(ticket + 1, std::memory_order_release); }

  // Whether every rank has finished with all but the last `depth` beats up to `beat`.
  bool has_room(std::uint64_t beat, std::uint64_t depth) {
    return beat < slowest_ + depth || beat < find_slowest() + depth;
  }

  // One of a few chunks of private memory, for partial results.
  std::byte* spare_chunk(int number) const { return spare_.data() + number * Board::chunk_bytes; }

 private:
  std::uint64_t find_slowest();

  std::vector<Board*> boards_;
  Board* own_ = nullptr;
  Doorbell* doorbell_ = nullptr;
  int rank_;
  int ranks_;
  std::uint64_t tickets_ = 1;
  // Hands all of the channel from one collective to the next, which another thread may advance.
  std::atomic<std::uint64_t> turn_{0};
  std::uint64_t slowest_ = 0;  // no rank's `finished` is lower
  Scratch spare_;
};

}  // namespace copse::coll::shm
