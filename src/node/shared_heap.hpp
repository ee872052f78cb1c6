#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "node/arena.hpp"

namespace copse::node {

struct SharedPlace {
  SharedFile::Address file;
  std::size_t offset_bytes = 0;
};

// The program's arrays that other ranks of the node can read in place: those of SharedVectors and
// of MPI_Alloc_mem. They come from the arena while there is one, and may outlive its runtime.
// Thread-safe.
//
// Each has a mapping of its own, which ends before its pages are given back. That is how an MPI's
// registration cache learns that they are gone.
class SharedHeap : Immovable {
 public:
  // Never destroyed, since a global vector may outlast it.
  static SharedHeap& instance();

  // While a runtime has the arena.
  void begin_using(std::shared_ptr<Arena> arena);
  void stop_using(const Arena& arena);

  // Whole pages. Null if there is no arena, or if the other ranks might be unable to map so much.
  void* allocate_in_arena(std::size_t bytes);
  // The same, or else in a file of its own. Throws a resource fault.
  void* allocate(std::size_t bytes);
  // False if the memory is not from here.
  bool free(void* memory) noexcept;

  // Empty unless the range lies within one allocation.
  std::optional<SharedPlace> find(const std::byte* start, std::size_t bytes);

 private:
  struct Allocation {
    Mapping mapping;
    std::size_t bytes = 0;
    std::shared_ptr<Arena> arena{};  // null if it has its own file, or is a forked child's copy
    std::uint64_t offset_bytes = 0;  // in the arena
    SharedFile file{};
    std::size_t asked_bytes = 0;
    void* copy_for_child = nullptr;  // of those, during a fork

    Block block() const { return {offset_bytes, bytes}; }
  };

  SharedHeap();

  // The caller of these holds the lock.
  void* enter(Allocation allocation, std::size_t asked_bytes);
  Allocation take_from_arena(std::size_t bytes);
  void give_back(Allocation allocation);
  void drop_spares();

  // In shared_heap_fork.cpp.
  void before_fork();
  void after_fork_in_parent();
  void after_fork_in_child();

  std::mutex mutex_;
  std::shared_ptr<Arena> arena_;
  std::map<const std::byte*, Allocation, std::greater<>> by_start_;
  // Of `arena_`: freed arrays that have kept their pages, oldest first, and blocks that have none.
  std::vector<Allocation> spares_;
  std::multimap<std::size_t, std::uint64_t> empty_offsets_;  // by their lengths
};

}  // namespace copse::node
