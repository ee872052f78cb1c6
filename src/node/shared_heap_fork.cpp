// A forked child gets a copy of each array in the arena, as it would of any other memory. The
// parent makes those, since it may change the arrays as soon as the fork has returned. system(),
// popen() and posix_spawn() do not come here.
#include <sys/mman.h>

#include "node/shared_heap.hpp"

namespace copse::node {

void SharedHeap::before_fork() {
  mutex_.lock();
  for (auto& [start, array] : by_start_) {
    if (!array.arena) continue;
    const auto [offset_bytes, bytes] = array.block;
    array.copy_for_child = array.arena->file().copy_privately(offset_bytes, bytes);
  }
}

void SharedHeap::after_fork_in_parent() {
  for (auto& [start, array] : by_start_) {
    if (array.arena && array.copy_for_child != nullptr)
      munmap(array.copy_for_child, array.block.bytes);
  }
  mutex_.unlock();
}

// If there was no memory for a copy, the child cannot touch that array.
void SharedHeap::after_fork_in_child() {
  for (auto& [start, array] : by_start_) {
    if (!array.arena) continue;
    array.arena.reset();
    mprotect(array.mapping.data(), array.block.bytes, PROT_NONE);
    if (array.copy_for_child != nullptr) {
      mremap(array.copy_for_child, array.block.bytes, array.block.bytes,
             MREMAP_MAYMOVE | MREMAP_FIXED, array.mapping.data());
    }
  }
  bytes_in_arenas_ = 0;
  spares_.clear();
  empty_offsets_.clear();
  arena_.reset();
  mutex_.unlock();
}

}  // namespace copse::node
