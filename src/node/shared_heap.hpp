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

// The program's arrays that other ranks of the node can read in place. Those of MPI_Alloc_mem lie
// in the arena, and may outlive its runtime. Each SharedVector has a file of its own. Thread-safe.
//
// Each array has a mapping of its own, which ends before its pages are given back. That is how an
// MPI's registration cache learns that they are gone.
class SharedHeap : Immovable {
 public:
  // Each takes one of the process's mappings, of which Linux allows 65,530.
  static constexpr std::size_t most_arrays_in_arena = 4096;

  // Never destroyed, since a global vector may outlast it.
  static SharedHeap& instance();

  // While a runtime has the arena.
  void begin_using(std::shared_ptr<Arena> arena);
  void stop_using(const Arena& arena);

  // Null if there is no arena, or if this rank has taken its share of it. Pages come as they are
  // touched.
  void* allocate_in_arena(std::size_t bytes);
  // Throws a resource fault.
  void* allocate_in_file(std::size_t bytes);
  // False if the memory is not from here.
  bool free(void* memory) noexcept;

  // Empty unless the range lies within one array.
  std::optional<SharedPlace> find(const std::byte* start, std::size_t bytes);

 private:
  struct Array {
    Mapping mapping;
    Block block;                     // in the file or the arena
    std::shared_ptr<Arena> arena{};  // null if it has a file, or is a forked child's copy
    SharedFile file{};
    void* copy_for_child = nullptr;  // during a fork
  };

  SharedHeap();

  // The caller of these holds the lock.
  void* enter(Array array);
  Array take_from_arena(std::size_t bytes);
  void give_back(Array array);
  void drop_spares();

  // In shared_heap_fork.cpp.
  void before_fork();
  void after_fork_in_parent();
  void after_fork_in_child();

  std::mutex mutex_;
  std::shared_ptr<Arena> arena_;
  std::map<const std::byte*, Array, std::greater<>> by_start_;
  std::size_t bytes_in_arenas_ = 0;  // of those
  // Of `arena_`: freed arrays that have kept their pages, oldest first, and blocks that have none.
  std::vector<Array> spares_;
  std::multimap<std::size_t, std::uint64_t> empty_offsets_;  // by their lengths
};

}  // namespace copse::node
