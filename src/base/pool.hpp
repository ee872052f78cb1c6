// Memory for objects that are made and dropped by the million, such as requests. Freed blocks are
// kept for reuse, so a steady stream of them never reaches malloc. Thread-safe.
#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

namespace copse {
namespace pool {

// Aligned to a cache line. Blocks of more than 64 KiB come from the heap each time.
void* allocate(std::size_t bytes);
// On any thread. `bytes` is what was asked for.
void deallocate(void* block, std::size_t bytes) noexcept;

template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class Other>
  Allocator(const Allocator<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor)

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer
  T* allocate(std::size_t count) { return static_cast<T*>(pool::allocate(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept {
    pool::deallocate(static_cast<void*>(block), count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)

  bool operator==(const Allocator&) const = default;
};

}  // namespace pool

// `new` takes objects of a derived class from the pool.
struct Pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): its partner is the one that is told the size
  static void* operator new(std::size_t bytes) { return pool::allocate(bytes); }
  static void operator delete(void* block, std::size_t bytes) { pool::deallocate(block, bytes); }
};

template <class T>
using PooledVector = std::vector<T, pool::Allocator<T>>;

template <class Key, class Value>
using PooledMap = std::unordered_map<Key, Value, std::hash<Key>, std::equal_to<Key>,
                                     pool::Allocator<std::pair<const Key, Value>>>;

template <class T, class... Arguments>
std::shared_ptr<T> make_pooled(Arguments&&... arguments) {
  return std::allocate_shared<T>(pool::Allocator<T>(), std::forward<Arguments>(arguments)...);
}

}  // namespace copse
