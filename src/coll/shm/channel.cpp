#include "coll/shm/channel.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace copse::coll::shm {

void Channel::open(std::vector<Board*> boards) {
  boards_ = std::move(boards);
  own_ = boards_[rank_];
  doorbell_ = &boards_.front()->doorbell;
  // A fold keeps one partial result for each level of halving, its own operand and the total.
  spare_.reserve((log_up(ranks_) + 2) * Board::chunk_bytes);
  end_turn(0);
}

Channel::~Channel() {
  for (Board* board : boards_) board->holders.fetch_sub(1, std::memory_order_release);
}

std::uint64_t Channel::find_slowest() {
  slowest_ = std::numeric_limits<std::uint64_t>::max();
  for (const Board* board : boards_) {
    slowest_ = std::min(slowest_, board->finished.load(std::memory_order_acquire));
  }
  return slowest_;
}

}  // namespace copse::coll::shm
