// <mpi.h> with the functions of MPI 4 that the tests use.
//
// Open MPI 4 and 5 have one binary interface, so the test programs are compiled once, with version
// 4's header. That lacks these functions, which are then weak symbols: call them only if
// has_mpi4() says so. So it is with MPICH 3's header.
#pragma once

#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>
#include <type_traits>

#if MPI_VERSION < 4 && OMPI_MAJOR_VERSION < 5
template <class... Blocking>
auto persistent_form(int (*)(Blocking...)) -> int (*)(Blocking..., MPI_Info, MPI_Request*);

#define DECLARE_PERSISTENT(Name)                                                        \
  extern "C" [[gnu::weak]] std::remove_pointer_t<decltype(persistent_form(MPI_##Name))> \
      MPI_##Name##_init
DECLARE_PERSISTENT(Barrier);
DECLARE_PERSISTENT(Bcast);
DECLARE_PERSISTENT(Scatter);
DECLARE_PERSISTENT(Scatterv);
DECLARE_PERSISTENT(Gather);
DECLARE_PERSISTENT(Gatherv);
DECLARE_PERSISTENT(Allgather);
DECLARE_PERSISTENT(Allgatherv);
DECLARE_PERSISTENT(Alltoall);
DECLARE_PERSISTENT(Alltoallv);
DECLARE_PERSISTENT(Alltoallw);
DECLARE_PERSISTENT(Reduce);
DECLARE_PERSISTENT(Allreduce);
DECLARE_PERSISTENT(Reduce_scatter);
DECLARE_PERSISTENT(Reduce_scatter_block);
DECLARE_PERSISTENT(Scan);
DECLARE_PERSISTENT(Exscan);
DECLARE_PERSISTENT(Neighbor_allgather);
DECLARE_PERSISTENT(Neighbor_allgatherv);
DECLARE_PERSISTENT(Neighbor_alltoall);
DECLARE_PERSISTENT(Neighbor_alltoallv);
DECLARE_PERSISTENT(Neighbor_alltoallw);
#undef DECLARE_PERSISTENT

extern "C" [[gnu::weak]] int MPI_Comm_idup_with_info(MPI_Comm, MPI_Info, MPI_Comm*, MPI_Request*);
#endif

// Intel MPI 2021.17 follows a draft of the standard ABI, which had two error handlers swapped.
#ifdef MPI_ABI_VERSION
inline MPI_Errhandler errors_return() {
  return std::getenv("I_MPI_ROOT") != nullptr ? MPI_ERRORS_ABORT : MPI_ERRORS_RETURN;
}
#undef MPI_ERRORS_RETURN
#define MPI_ERRORS_RETURN errors_return()
#endif

namespace copse::test {

inline bool has_mpi4() {
  static const bool has = dlsym(RTLD_DEFAULT, "MPI_Barrier_init") != nullptr;
  return has;
}

}  // namespace copse::test
