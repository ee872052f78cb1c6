// Counts a program's calls of operator new. Only one of its files may include this.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <new>

namespace copse::test {

inline std::atomic<long> allocations{0};  // orders nothing

}  // namespace copse::test

// These stand in front of the C++ library's, which still do the work and the freeing.
// NOLINTBEGIN(misc-new-delete-overloads,misc-definitions-in-headers)
void* operator new(std::size_t bytes) {
  static auto* const next = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_NEXT, "_Znwm"));
  copse::test::allocations.fetch_add(1, std::memory_order_relaxed);
  return next(bytes);
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  static auto* const next = reinterpret_cast<void* (*)(std::size_t, std::align_val_t)>(
      dlsym(RTLD_NEXT, "_ZnwmSt11align_val_t"));
  copse::test::allocations.fetch_add(1, std::memory_order_relaxed);
  return next(bytes, alignment);
}
// NOLINTEND(misc-new-delete-overloads,misc-definitions-in-headers)
