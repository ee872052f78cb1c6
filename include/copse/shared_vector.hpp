// Arrays that the other ranks of a node can read in place.
#pragma once

#include <cstddef>
#include <vector>

namespace copse {

// Whole pages, which take a file descriptor until they are freed. Thread-safe.
void* allocate_shared_memory(std::size_t bytes);
void free_shared_memory(void* memory) noexcept;

template <class T>
struct SharedAllocator {
  using value_type = T;

  SharedAllocator() = default;
  template <class Other>
  explicit SharedAllocator(const SharedAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(allocate_shared_memory(count * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { free_shared_memory(memory); }

  bool operator==(const SharedAllocator&) const = default;
};

template <class T>
using SharedVector = std::vector<T, SharedAllocator<T>>;

}  // namespace copse
