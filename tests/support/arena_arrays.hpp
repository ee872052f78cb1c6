#pragma once

#include <memory_resource>
#include <vector>

#include "node/shared_heap.hpp"

namespace copse::test {

// Memory as MPI_Alloc_mem gives it: from the arena where it can be.
class ArenaResource final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* const memory = node::SharedHeap::instance().allocate_in_arena(bytes);
    return memory != nullptr ? memory : ::operator new(bytes);
  }
  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (!node::SharedHeap::instance().free(memory)) ::operator delete(memory);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

inline ArenaResource arena_resource;

using ArenaArray = std::pmr::vector<char>;

inline ArenaArray arena_array(std::size_t bytes, char value) {
  return {bytes, value, &arena_resource};
}

// For a job of one rank, whose heap would not use its arena.
inline void allocate_from(node::Arena& arena) {
  node::SharedHeap::instance().begin_using({std::shared_ptr<void>(), &arena});
}

}  // namespace copse::test
