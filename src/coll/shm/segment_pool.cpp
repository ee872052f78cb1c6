#include "coll/shm/segment_pool.hpp"

namespace copse::coll::shm {

std::vector<Locality> SegmentPool::localities_of(std::span<const int> ranks) const {
  std::vector<Locality> localities;
  localities.reserve(ranks.size());
  for (const int rank : ranks) localities.push_back(placement_.info_of(rank).locality);
  return localities;
}

// The other ranks learn the number by a message, which orders these stores before their loads.
int SegmentPool::claim(int holders, int limit) {
  const std::scoped_lock lock(mutex_);
  for (int number = 0; number < limit; ++number) {
    if (number == reserved_) {
      if (!memory_.reserve(number * sizeof(SharedSegment), sizeof(SharedSegment))) break;
      ++reserved_;
    }
    SharedSegment& own = segment(rank_, number);
    if (own.holders.load(std::memory_order_acquire) != 0) continue;
    own.holders.store(holders, std::memory_order_relaxed);
    own.finished.store(0, std::memory_order_relaxed);
    for (SharedSegment::Slot& slot : own.slots) slot.sequence.store(0, std::memory_order_relaxed);
    return number;
  }
  return no_segment;
}

}  // namespace copse::coll::shm
