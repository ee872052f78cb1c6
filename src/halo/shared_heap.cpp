#include "halo/shared_heap.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include "copse/shared_vector.hpp"

namespace copse {
namespace {

struct Heap {
  struct Allocation {
    node::SharedFile file;
    Mapping mapping;
  };

  std::mutex mutex;
  std::map<const std::byte*, Allocation, std::greater<>> by_start;
};

// Never destroyed, since a global vector may outlast it.
Heap& heap() {
  static Heap& only = *new Heap;
  return only;
}

}  // namespace

void* allocate_shared_memory(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  node::SharedFile file(bytes, bytes);
  Mapping mapping = file.map();
  std::byte* const start = mapping.data();
  const std::scoped_lock lock(heap().mutex);
  heap().by_start.emplace(start, Heap::Allocation{std::move(file), std::move(mapping)});
  return start;
}

void free_shared_memory(void* memory) noexcept {
  const std::scoped_lock lock(heap().mutex);
  heap().by_start.erase(static_cast<const std::byte*>(memory));
}

std::optional<halo::SharedPlace> halo::find_shared(const std::byte* start, std::size_t bytes) {
  const std::scoped_lock lock(heap().mutex);
  const auto below = heap().by_start.lower_bound(start);
  if (below == heap().by_start.end()) return {};
  const SharedPlace place{below->second.file.address(),
                          static_cast<std::size_t>(start - below->first)};
  if (place.offset_bytes + bytes > place.file.bytes) return {};
  return place;
}

}  // namespace copse
