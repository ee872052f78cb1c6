// What the binary interfaces have in common. See pmpi/abi.hpp.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <span>
#include <vector>

#include "copse/op.hpp"

// Open MPI leaves out the names of types that its Fortran compiler lacks.
#ifndef MPI_REAL16
#define MPI_REAL16 MPI_DATATYPE_NULL
#endif
#ifndef MPI_COMPLEX32
#define MPI_COMPLEX32 MPI_DATATYPE_NULL
#endif

// Only an MPI with large-count constructors of datatypes has these, and needs them. One back end
// serves both kinds, so they are weak.
// NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)
extern "C" {
[[gnu::weak]] int PMPI_Type_get_envelope_c(MPI_Datatype, MPI_Count*, MPI_Count*, MPI_Count*,
                                           MPI_Count*, int*);
[[gnu::weak]] int PMPI_Type_get_contents_c(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count,
                                           int*, MPI_Aint*, MPI_Count*, MPI_Datatype*);
}
// NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)

namespace copse::pmpi {

using ProgressHook = int (*)();

// An interface may replace any of these.
struct CommonAbi {
  static void add_progress_hook(ProgressHook) {}
  static void remove_progress_hook(ProgressHook) {}
  static MPI_Request disguise(MPI_Request handle, std::span<const std::uintptr_t> /*arrays*/) {
    return handle;
  }
  static MPI_Request reveal(MPI_Request handle) { return handle; }

  // Each may be MPI_DATATYPE_NULL, or absent.
  static MPI_Datatype real16() { return MPI_REAL16; }
  static MPI_Datatype complex32() { return MPI_COMPLEX32; }
  static std::vector<MPI_Datatype> sized_logicals() {
#ifdef MPI_LOGICAL8
    return {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8};
#else
    return {};
#endif
  }
};

struct RequestCallbacks {
  MPI_Grequest_query_function* query;
  MPI_Grequest_free_function* free;
  int (*poll)(void* state, MPI_Status* unused);
  int (*wait)(int count, void** states, double unused_timeout, MPI_Status* unused);
};

constexpr bool open_mpi_takes_uncommitted(Op op) {
  return family(op) == Op::scatter || family(op) == Op::gather || family(op) == Op::allgather ||
         family(op) == Op::neighbor_allgather;
}

inline int never_cancel(void*, int) { return MPI_SUCCESS; }

}  // namespace copse::pmpi
