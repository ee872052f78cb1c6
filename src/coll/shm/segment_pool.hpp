#pragma once

#include <mutex>

#include "coll/shm/shared_segment.hpp"
#include "p2p/node_memory.hpp"

namespace copse::coll::shm {

// The shared segments of the node's ranks. A segment takes memory only from its first use on.
// Thread-safe.
class SegmentPool {
 public:
  // With the inbox, a rank's shared memory stays under 8 MiB.
  static constexpr int segment_count = 24;
  static constexpr int no_segment = -1;

  // What each rank's NodeMemory must have room for.
  static constexpr std::size_t area_bytes = segment_count * sizeof(SharedSegment);

  // `memory` and `placement` outlive the pool.
  SegmentPool(const p2p::NodeMemory& memory, const p2p::Placement& placement)
      : memory_(memory), placement_(placement), rank_(placement.rank()) {}

  // Claims and clears one of this rank's first `limit` segments, for `holders` ranks to use.
  // Returns its number, or no_segment if none is free.
  int claim(int holders, int limit);
  // Takes back a claim that no other rank has acted on.
  void unclaim(int number) const {
    segment(rank_, number).holders.store(0, std::memory_order_release);
  }

  SharedSegment& segment(int rank, int number) const {
    return reinterpret_cast<SharedSegment*>(memory_.area_of(rank))[number];
  }

  std::vector<Locality> localities_of(std::span<const int> ranks) const;
  bool is_crowded() const { return placement_.is_crowded(); }

 private:
  const p2p::NodeMemory& memory_;
  const p2p::Placement& placement_;
  int rank_;
  std::mutex mutex_;
  int reserved_ = 0;
};

}  // namespace copse::coll::shm
