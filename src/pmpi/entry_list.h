// What the preload and a back end have in common: the list of MPI functions that copse takes over.
// Each is X(symbol, number of arguments, further arguments, the back end's function).
#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): this is C as well

#include "pmpi/constructor_list.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define COPSE_FORMS(X, Name, Iname, suffix, arity, ...)           \
  X(MPI_##Name##suffix, arity, NOTHING, __VA_ARGS__::blocking)     \
  X(MPI_##Iname##suffix, arity, REQUEST, __VA_ARGS__::nonblocking) \
  X(MPI_##Name##_init##suffix, arity, INFO_AND_REQUEST, __VA_ARGS__::persistent)

#define COPSE_COLLECTIVE(X, Name, Iname, arity, op, signature)           \
  COPSE_FORMS(X, Name, Iname, , arity, Forms<Op::op, Narrow::signature>) \
  COPSE_FORMS(X, Name, Iname, _c, arity, Forms<Op::op, Wide::signature>)
// NOLINTEND(bugprone-macro-parentheses)

#define COPSE_COLLECTIVES(X)                                                                         \
  COPSE_FORMS(X, Barrier, Ibarrier, , 1, Forms<Op::barrier, Narrow::barrier>)                        \
  COPSE_COLLECTIVE(X, Bcast, Ibcast, 5, bcast, bcast)                                                \
  COPSE_COLLECTIVE(X, Scatter, Iscatter, 8, scatter, rooted_blocks)                                  \
  COPSE_COLLECTIVE(X, Scatterv, Iscatterv, 9, scatterv, scatterv)                                    \
  COPSE_COLLECTIVE(X, Gather, Igather, 8, gather, rooted_blocks)                                     \
  COPSE_COLLECTIVE(X, Gatherv, Igatherv, 9, gatherv, gatherv)                                        \
  COPSE_COLLECTIVE(X, Allgather, Iallgather, 7, allgather, blocks)                                   \
  COPSE_COLLECTIVE(X, Allgatherv, Iallgatherv, 8, allgatherv, allgatherv)                            \
  COPSE_COLLECTIVE(X, Alltoall, Ialltoall, 7, alltoall, blocks)                                      \
  COPSE_COLLECTIVE(X, Alltoallv, Ialltoallv, 9, alltoallv, alltoallv)                                \
  COPSE_COLLECTIVE(X, Alltoallw, Ialltoallw, 9, alltoallw, alltoallw<>)                              \
  COPSE_COLLECTIVE(X, Reduce, Ireduce, 7, reduce, reduce)                                            \
  COPSE_COLLECTIVE(X, Allreduce, Iallreduce, 6, allreduce, vectors)                                  \
  COPSE_COLLECTIVE(X, Reduce_scatter, Ireduce_scatter, 6, reduce_scatter, reduce_scatter)            \
  COPSE_COLLECTIVE(X, Reduce_scatter_block, Ireduce_scatter_block, 6, reduce_scatter_block, vectors) \
  COPSE_COLLECTIVE(X, Scan, Iscan, 6, scan, vectors)                                                 \
  COPSE_COLLECTIVE(X, Exscan, Iexscan, 6, exscan, vectors)                                           \
  COPSE_COLLECTIVE(X, Neighbor_allgather, Ineighbor_allgather, 7, neighbor_allgather, blocks)        \
  COPSE_COLLECTIVE(X, Neighbor_allgatherv, Ineighbor_allgatherv, 8, neighbor_allgatherv, allgatherv) \
  COPSE_COLLECTIVE(X, Neighbor_alltoall, Ineighbor_alltoall, 7, neighbor_alltoall, blocks)           \
  COPSE_COLLECTIVE(X, Neighbor_alltoallv, Ineighbor_alltoallv, 9, neighbor_alltoallv, alltoallv)     \
  COPSE_COLLECTIVE(X, Neighbor_alltoallw, Ineighbor_alltoallw, 9, neighbor_alltoallw, alltoallw<MPI_Aint>)

// Fortran may reach the MPI without passing the C symbols, and every rank must join start-up.
#define COPSE_BEGINNINGS(X)                                 \
  X(MPI_Init, 2, NOTHING, init<int*, char***>)              \
  X(MPI_Init_thread, 4, NOTHING, init<int*, char***, int, int*>) \
  X(mpi_init_, 1, NOTHING, init_in_fortran<Address>)        \
  X(mpi_init_f08_, 1, NOTHING, init_in_fortran<Address>)    \
  X(mpi_init_thread_, 3, NOTHING, init_in_fortran<Address, Address, Address>) \
  X(mpi_init_thread_f08_, 3, NOTHING, init_in_fortran<Address, Address, Address>)

#define COPSE_OTHER_CALLS(X)                                                                 \
  COPSE_CONSTRUCTORS(X)                                                                      \
  X(MPI_Session_init, 3, NOTHING, open_session<int, MPI_Info, MPI_Errhandler, Address>)      \
  X(MPI_Comm_set_attr, 3, NOTHING, set_attribute)                                            \
  X(MPI_Attr_put, 3, NOTHING, set_attribute)                                                 \
  X(MPI_Comm_free, 1, NOTHING, free_communicator)                                            \
  X(MPI_Comm_disconnect, 1, NOTHING, free_communicator)                                      \
  X(MPI_Start, 1, NOTHING, start)                                                            \
  X(MPI_Startall, 2, NOTHING, start_all)                                                     \
  X(MPI_Request_free, 1, NOTHING, free_request)                                              \
  X(MPI_Wait, 2, NOTHING, OneResult::complete)                                               \
  X(MPI_Waitall, 3, NOTHING, wait_all)                                                       \
  X(MPI_Waitany, 4, NOTHING, TwoResults::complete_many)                                      \
  X(MPI_Waitsome, 5, NOTHING, complete_some)                                                 \
  X(MPI_Test, 3, NOTHING, TwoResults::complete)                                              \
  X(MPI_Testall, 4, NOTHING, test_all)                                                       \
  X(MPI_Testany, 5, NOTHING, ThreeResults::complete_many)                                    \
  X(MPI_Testsome, 5, NOTHING, complete_some)                                                 \
  X(MPI_Request_get_status, 3, NOTHING, TwoResults::inspect)                                 \
  X(MPI_Request_get_status_all, 4, NOTHING, TwoResults::inspect_many)                        \
  X(MPI_Request_get_status_any, 5, NOTHING, ThreeResults::inspect_many)                      \
  X(MPI_Request_get_status_some, 5, NOTHING, ThreeResults::inspect_many)

// In the MPICH family, `use mpi_f08` reaches the C symbols only for calls that have a buffer, and
// no Fortran binding does for attributes.
#define COPSE_MPICH_FORTRAN_CALLS(X)                                                             \
  COPSE_MPICH_FORTRAN_CONSTRUCTORS(X)                                                            \
  X(mpi_session_init_f08_, 4, NOTHING, open_session<void, Address, Address, Address, Address>)   \
  X(mpi_comm_set_attr_, 4, NOTHING, fortran::set_attribute)                                      \
  X(mpi_comm_set_attr_f08_, 4, NOTHING, fortran::set_attribute)                                  \
  X(mpi_attr_put_, 4, NOTHING, fortran::set_attribute)                                           \
  X(mpi_barrier_f08_, 2, NOTHING, fortran::barrier)                                              \
  X(mpi_ibarrier_f08_, 3, NOTHING, fortran::ibarrier)                                            \
  X(mpi_barrier_init_f08_, 4, NOTHING, fortran::barrier_init)                                    \
  X(mpi_start_f08_, 2, NOTHING, fortran::start)                                                  \
  X(mpi_startall_f08_, 3, NOTHING, fortran::start_all)                                           \
  X(mpi_request_free_f08_, 2, NOTHING, fortran::free_request)                                    \
  X(mpi_wait_f08_, 3, NOTHING, fortran::OneResult::complete)                                     \
  X(mpi_waitall_f08_, 4, NOTHING, fortran::wait_all)                                             \
  X(mpi_waitany_f08_, 5, NOTHING, fortran::TwoResults::complete_many)                            \
  X(mpi_waitsome_f08_, 6, NOTHING, fortran::complete_some)                                       \
  X(mpi_test_f08_, 4, NOTHING, fortran::TwoResults::complete)                                    \
  X(mpi_testall_f08_, 5, NOTHING, fortran::test_all)                                             \
  X(mpi_testany_f08_, 6, NOTHING, fortran::ThreeResults::complete_many)                          \
  X(mpi_testsome_f08_, 6, NOTHING, fortran::complete_some)                                       \
  X(mpi_request_get_status_f08_, 4, NOTHING, fortran::TwoResults::inspect)                       \
  X(mpi_request_get_status_all_f08_, 5, NOTHING, fortran::TwoResults::inspect_many)              \
  X(mpi_request_get_status_any_f08_, 6, NOTHING, fortran::ThreeResults::inspect_many)            \
  X(mpi_request_get_status_some_f08_, 6, NOTHING, fortran::ThreeResults::inspect_many)

// Only the profile needs these, so another tool may take them.
#define COPSE_PROFILING_CALLS(X)       \
  X(MPI_Abort, 2, NOTHING, abort_job) \
  X(MPI_Pcontrol, 4, NOTHING, control) \
  X(MPI_Comm_set_name, 2, NOTHING, set_name)
#define COPSE_MPICH_FORTRAN_PROFILING_CALLS(X)        \
  X(mpi_abort_f08_, 3, NOTHING, fortran::abort_job)  \
  X(mpi_pcontrol_f08_, 2, NOTHING, fortran::control) \
  X(mpi_comm_set_name_f08_, 4, NOTHING, fortran::set_name)

#define COPSE_VITAL_ENTRY_POINTS(X) \
  COPSE_BEGINNINGS(X) COPSE_COLLECTIVES(X) COPSE_OTHER_CALLS(X) COPSE_MPICH_FORTRAN_CALLS(X)
#define COPSE_ENTRY_POINTS(X) \
  COPSE_VITAL_ENTRY_POINTS(X) COPSE_PROFILING_CALLS(X) COPSE_MPICH_FORTRAN_PROFILING_CALLS(X)
// clang-format on

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// A back end's exports.

// The preload calls it for each entry point that the MPI has, with the function that calls would
// reach without copse. It returns the function to call instead.
void* copse_interpose(const char* name, void* next);

// The whole MPI program of `copse tune`. Returns its exit status.
int copse_tune(int count, char** words);

// The preload's exports, for a back end.

// An entry point whose calls another library takes before they reach copse.
struct CopseHiding {
  char symbol[48];    // NOLINT(modernize-avoid-c-arrays)
  char library[200];  // NOLINT(modernize-avoid-c-arrays)
  bool is_told;       // the preload has said so already
};
bool copse_find_hiding(struct CopseHiding* hiding);

// Whether the launcher calls this process rank 0. The MPI need not have started.
bool copse_speaks_for_job(void);  // NOLINT(modernize-redundant-void-arg)

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
