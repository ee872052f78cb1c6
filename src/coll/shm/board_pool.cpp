#include "coll/shm/board_pool.hpp"

namespace copse::coll::shm {

BoardPool::BoardPool(const p2p::Bootstrap& bootstrap, const p2p::Placement& placement)
    : placement_(placement),
      rank_(bootstrap.rank),
      segments_(bootstrap, placement, board_count * sizeof(Board), 0) {}

std::vector<Locality> BoardPool::localities_of(std::span<const int> ranks) const {
  std::vector<Locality> localities;
  localities.reserve(ranks.size());
  for (const int rank : ranks) localities.push_back(placement_.locality_of(rank));
  return localities;
}

// The other ranks learn the number by a message, which orders these stores before their loads.
int BoardPool::claim(int holders, int limit) {
  const std::scoped_lock lock(mutex_);
  for (int number = 0; number < limit; ++number) {
    if (number == reserved_) {
      if (!segments_.reserve(number * sizeof(Board), sizeof(Board))) break;
      ++reserved_;
    }
    Board& own = board(rank_, number);
    if (own.holders.load(std::memory_order_acquire) != 0) continue;
    own.holders.store(holders, std::memory_order_relaxed);
    own.finished.store(0, std::memory_order_relaxed);
    for (Board::Slot& slot : own.slots) slot.stamp.store(0, std::memory_order_relaxed);
    return number;
  }
  return no_board;
}

}  // namespace copse::coll::shm
