// The calls by which a program gets memory that other ranks can reach. That of MPI_Alloc_mem is
// copse's, so that the ranks of the node can read it in place.
#pragma once

#include <mpi.h>

#include "node/shared_heap.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/exports.h"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

// Shorter arrays would gain little, and each takes whole pages and a mapping.
constexpr MPI_Aint least_shared_bytes = 64 * kib;

// A tool in front of copse would give copse's memory to the MPI to free.
inline bool is_memory_hidden() {
  static const bool is_hidden = copse_is_memory_hidden();
  return is_hidden;
}

// An info may ask for a kind of memory that only the MPI has.
int allocate_memory(auto next, MPI_Aint bytes, MPI_Info info, void* result) {
  void* memory = nullptr;
  if (Shim::current() != nullptr && next.is_mpis_own && bytes >= least_shared_bytes &&
      info == MPI_INFO_NULL && result != nullptr && !is_memory_hidden())
    guarded([&] { memory = node::SharedHeap::instance().allocate_in_arena(bytes); });
  if (memory == nullptr) return next(bytes, info, result);
  *static_cast<void**>(result) = memory;
  return MPI_SUCCESS;
}

int free_memory(auto next, void* memory) {
  return node::SharedHeap::instance().free(memory) ? MPI_SUCCESS : next(memory);
}

int make_window(auto next, auto... given) {
  if (Shim* const shim = Shim::current()) shim->requests().progress().expect_one_sided_calls();
  return next(given...);
}

}  // namespace copse::pmpi
