#include "node/directory.hpp"

#include <algorithm>
#include <utility>

#include "node/traded_chunks.hpp"

namespace copse::node {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;
constexpr auto release = std::memory_order_release;

template <class T, std::size_t Size>
T& bucket(std::array<T, Size>& buckets, std::uint64_t key) {
  return buckets[key % Size];
}

}  // namespace

Directory::Directory(Arena& arena)
    : arena_(arena), table_offset_bytes_(arena.allocate(sizeof(Table)).offset_bytes) {}

Doorbell& Directory::doorbell_for(std::uint64_t context) const {
  Table& table = *reinterpret_cast<Table*>(arena_.of(0, table_offset_bytes_));
  return bucket(table.bells, context).doorbell;
}

Segment& Directory::own_segment(std::uint64_t offset_bytes) const {
  return *reinterpret_cast<Segment*>(arena_.own(offset_bytes));
}

std::atomic<std::uint64_t>& Directory::own_chain(std::uint64_t key) const {
  return bucket(reinterpret_cast<Table*>(arena_.own(table_offset_bytes_))->chains, key);
}

Block Directory::open(std::uint64_t key, int holders) {
  const std::scoped_lock lock(mutex_);
  reclaim_some();
  Block block;
  if (spare_segments_.empty()) {
    block = arena_.allocate(sizeof(Segment));
  } else {
    block = spare_segments_.back();
    spare_segments_.pop_back();
  }
  Segment& segment = own_segment(block.offset_bytes);
  for (Slot& slot : segment.slots) slot.sequence.store(0, relaxed);
  segment.finished.store(1, relaxed);
  segment.chunks_offset_bytes.store(0, relaxed);
  segment.recall.lower();
  segment.holders.store(holders, relaxed);
  segment.next_offset_bytes.store(own_chain(key).load(relaxed), release);
  segment.key.store(key, release);
  own_chain(key).store(block.offset_bytes, release);
  return block;
}

// A walk may stray into another chain when a segment on its way is reused. It then finds nothing,
// and the caller looks again later.
Segment* Directory::find(Name name) const {
  Table& table = *reinterpret_cast<Table*>(arena_.of(name.place, table_offset_bytes_));
  for (std::uint64_t offset = bucket(table.chains, name.key).load(acquire); offset != 0;) {
    auto* const segment = reinterpret_cast<Segment*>(arena_.of(name.place, offset));
    if (segment->key.load(acquire) == name.key) return segment;
    offset = segment->next_offset_bytes.load(acquire);
  }
  return nullptr;
}

void Directory::close(Block segment, PooledVector<Name> others) {
  const std::scoped_lock lock(mutex_);
  closed_.push_front({segment, std::move(others)});
  reclaim_some();
}

void Directory::free_when_released(Block block, const std::atomic<int>& holders) {
  const std::scoped_lock lock(mutex_);
  held_.push_front({block, &holders});
  reclaim_some();
}

Block Directory::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  reclaim_some();
  return arena_.allocate(bytes);
}

void Directory::give_back(Block ring, std::uint64_t writers_key, PooledVector<Reader> readers) {
  const std::scoped_lock lock(mutex_);
  unread_.push_back({ring, writers_key, std::move(readers)});
}

bool Directory::try_keep_ring() {
  for (int kept = kept_rings_.load(relaxed); kept < most_kept_rings;) {
    if (kept_rings_.compare_exchange_weak(kept, kept + 1, relaxed)) return true;
  }
  return false;
}

// Looks at more entries than any call adds, and so keeps up, but never at all of a long queue.
void Directory::reclaim_some() {
  const auto sweep = [&](auto& queue) {
    for (std::size_t left = std::min<std::size_t>(queue.size(), 4); left > 0; --left) {
      if (try_reclaim(queue.front())) {
        queue.pop_front();
      } else {
        queue.splice(queue.end(), queue, queue.begin());
      }
    }
  };
  sweep(closed_);
  sweep(unread_);
  sweep(held_);
}

bool Directory::try_reclaim(ClosedSegment& closed) {
  std::erase_if(closed.held, [&](Name name) {
    Segment* const theirs = find(name);
    if (theirs != nullptr) theirs->holders.fetch_sub(1, release);
    return theirs != nullptr;
  });
  const Segment& segment = own_segment(closed.block.offset_bytes);
  if (!closed.held.empty() || segment.holders.load(acquire) != 0) return false;

  const std::uint64_t key = segment.key.load(relaxed);
  std::atomic<std::uint64_t>* link = &own_chain(key);
  while (link->load(relaxed) != closed.block.offset_bytes)
    link = &own_segment(link->load(relaxed)).next_offset_bytes;
  link->store(segment.next_offset_bytes.load(relaxed), release);
  if (const std::uint64_t chunks = segment.chunks_offset_bytes.load(relaxed))
    arena_.free({chunks, TradedChunks::bytes_each});
  spare_segments_.push_back(closed.block);
  for (UnreadRing& ring : unread_) {
    if (ring.writers_key == key) ring.readers.clear();
  }
  return true;
}

bool Directory::try_reclaim(const HeldBlock& held) {
  if (held.holders->load(acquire) != 0) return false;
  arena_.free(held.block);
  return true;
}

// A reader whose segment is gone has read all, but cannot be told from one that has yet to come.
bool Directory::try_reclaim(UnreadRing& ring) {
  std::erase_if(ring.readers, [&](const Reader& reader) {
    const Segment* const theirs = find(reader.name);
    return theirs != nullptr && theirs->finished.load(acquire) > reader.stamp;
  });
  if (ring.readers.empty()) arena_.free(ring.block);
  return ring.readers.empty();
}

}  // namespace copse::node
