#pragma once

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <vector>

#include "base/pool.hpp"
#include "base/waiting.hpp"
#include "node/arena.hpp"
#include "node/segment.hpp"

namespace copse::node {

// Where ranks find each other's segments. Each rank enters its own in a hash table in its arena, so
// a communicator gets shared memory with no message and no waiting. The directory also keeps what a
// rank has given up until the others are done with it. Thread-safe.
class Directory : Immovable {
 public:
  // Names a segment.
  struct Name {
    int place;  // of its owner in the arena
    std::uint64_t key;
  };
  // A rank that has yet to read a publication.
  struct Reader {
    Name name;
    Stamp stamp;
  };

  // So many communicators keep a ring buffer between their calls. Others borrow one for each call.
  static constexpr int most_kept_rings = 16;

  // All ranks make it at the same point among their allocations, and before they attach the arena.
  explicit Directory(Arena& arena);

  Arena& arena() const { return arena_; }
  // One of a few that all ranks of the node share.
  Doorbell& doorbell_for(std::uint64_t context) const;

  // Enters a cleared segment, which so many other ranks will look at. No key is ever used twice.
  Block open(std::uint64_t key, int holders);
  // Null until its owner has opened it.
  Segment* find(Name name) const;
  // Lets go of the `others`, and frees the segment once they have let go of it.
  void close(Block segment, PooledVector<Name> others);

  // Allocates from the arena, once it has freed some of what others are done with.
  Block take(std::size_t bytes);
  // `holders` lies in the block, and each releases its share.
  void free_when_released(Block block, const std::atomic<int>& holders);
  // A ring buffer is freed once `readers` are done, or else with its writer's segment.
  void give_back(Block ring, std::uint64_t writers_key, PooledVector<Reader> readers);

  // Claims one of the most_kept_rings, if any is left.
  bool try_keep_ring();
  void stop_keeping_ring() { kept_rings_.fetch_sub(1, std::memory_order_relaxed); }

 private:
  struct Table {
    struct alignas(false_sharing_bytes) Bell {
      Doorbell doorbell;
    };
    // The offset of each chain's first segment, or 0. Released once that segment is ready.
    std::array<std::atomic<std::uint64_t>, 1024> chains;
    std::array<Bell, 32> bells;
  };
  struct ClosedSegment {
    Block block;
    PooledVector<Name> held;  // segments that had not been opened when this rank last looked
  };
  struct HeldBlock {
    Block block;
    const std::atomic<int>* holders;
  };
  struct UnreadRing {
    Block block;
    std::uint64_t writers_key;
    PooledVector<Reader> readers;
  };
  template <class T>
  using Queue = std::list<T, pool::Allocator<T>>;

  Segment& own_segment(std::uint64_t offset_bytes) const;
  std::atomic<std::uint64_t>& own_chain(std::uint64_t key) const;
  // The caller of these holds the lock.
  void reclaim_some();
  bool try_reclaim(ClosedSegment& closed);
  bool try_reclaim(UnreadRing& ring);
  bool try_reclaim(const HeldBlock& held);

  Arena& arena_;
  std::uint64_t table_offset_bytes_;
  std::atomic<int> kept_rings_{0};  // orders nothing
  std::mutex mutex_;                // guards the queues, and changes to the table
  Queue<ClosedSegment> closed_;
  Queue<UnreadRing> unread_;
  Queue<HeldBlock> held_;
  // These never become anything else, since another rank may be walking through one.
  std::vector<Block> spare_segments_;
};

}  // namespace copse::node
