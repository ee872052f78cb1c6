// A forked child gets a copy of each array in the arena, as it would of any other memory. The
// parent makes those, since it may change the arrays as soon as the fork has returned. system(),
// popen() and posix_spawn() do not come here.
#include <sys/mman.h>

#include <cstring>

#include "node/shared_heap.hpp"

namespace copse::node {

void SharedHeap::before_fork() {
  mutex_.lock();
  for (auto& [start, array] : by_start_) {
    if (!array.arena) continue;
    void* const copy = mmap(nullptr, array.asked_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    array.copy_for_child =
        copy != MAP_FAILED ? std::memcpy(copy, start, array.asked_bytes) : nullptr;
  }
}

void SharedHeap::after_fork_in_parent() {
  for (auto& [start, array] : by_start_) {
    if (array.arena && array.copy_for_child != nullptr)
      munmap(array.copy_for_child, array.asked_bytes);
  }
  mutex_.unlock();
}

// If there was no memory for a copy, the child cannot touch that array.
void SharedHeap::after_fork_in_child() {
  for (auto& [start, array] : by_start_) {
    if (!array.arena) continue;
    array.arena.reset();
    mprotect(array.mapping.data(), array.bytes, PROT_NONE);
    if (array.copy_for_child != nullptr) {
      mremap(array.copy_for_child, array.asked_bytes, array.asked_bytes,
             MREMAP_MAYMOVE | MREMAP_FIXED, array.mapping.data());
    }
  }
  spares_.clear();
  empty_offsets_.clear();
  arena_.reset();
  mutex_.unlock();
}

}  // namespace copse::node
