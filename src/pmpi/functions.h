// The table of the MPI functions that copse takes over. The preload, its search for tools that hide
// a function, and the back ends are all generated from it. A row is
//
//   X(symbol, types, role, (handler), the types of the parameters...)
//
// types    `checked` by the compiler against mpi.h, or `unchecked` if the MPIs declare the function
//          in different ways.
// role     `init` starts the MPI. If another tool takes a `vital` function, or one that works on a
//          `request`, copse can run no collective. An `optional` one serves speed or the profile.
//          If it takes a `timed` one, or a `message` call, the profile is partial. If it
//          takes a `memory` call, copse gives out no memory.
// handler  The back end's function. It gets what the call would have reached without copse, and
//          then the arguments.
//
// Fortran needs no rows, because its bindings call these functions (preload/redirection.c).
#pragma once

#include "pmpi/timed_functions.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)

// The blocking, nonblocking and persistent form of a collective. `read` takes its arguments.
#define COPSE_FORMS(X, Name, Iname, suffix, op, read, ...)                                                             \
  X(MPI_##Name##suffix, checked, vital, (Forms<Op::op, read>::blocking), __VA_ARGS__)                                  \
  X(MPI_##Iname##suffix, checked, vital, (Forms<Op::op, read>::nonblocking), __VA_ARGS__, MPI_Request*)                \
  X(MPI_##Name##_init##suffix, checked, vital, (Forms<Op::op, read>::persistent), __VA_ARGS__, MPI_Info, MPI_Request*)

// Open MPI 4's name for the persistent form.
#define COPSE_EXTENSION(X, Name, Iname, suffix, op, read, ...)                                                    \
  X(MPIX_##Name##_init, unchecked, vital, (Forms<Op::op, read>::persistent), __VA_ARGS__, MPI_Info, MPI_Request*)

// The parameters that describe a buffer: with one count, with counts and offsets, and also types.
#define COPSE_EVEN(Data, Count) Data, Count, MPI_Datatype
#define COPSE_UNEVEN(Data, Count, Offset) Data, const Count*, const Offset*, MPI_Datatype
#define COPSE_TYPED(Data, Count, Offset) Data, const Count*, const Offset*, const MPI_Datatype*

// `Read` is the instance of Signatures that has these types of counts and offsets.
#define COPSE_COLLECTIVES(X, FORMS, suffix, Read, Count, Offset)                                           \
  FORMS(X, Bcast, Ibcast, suffix, bcast, Read::bcast,                                                      \
        COPSE_EVEN(void*, Count), int, MPI_Comm)                                                           \
  FORMS(X, Scatter, Iscatter, suffix, scatter, Read::rooted_blocks,                                        \
        COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), int, MPI_Comm)                           \
  FORMS(X, Scatterv, Iscatterv, suffix, scatterv, Read::scatterv,                                          \
        COPSE_UNEVEN(const void*, Count, Offset), COPSE_EVEN(void*, Count), int, MPI_Comm)                 \
  FORMS(X, Gather, Igather, suffix, gather, Read::rooted_blocks,                                           \
        COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), int, MPI_Comm)                           \
  FORMS(X, Gatherv, Igatherv, suffix, gatherv, Read::gatherv,                                              \
        COPSE_EVEN(const void*, Count), COPSE_UNEVEN(void*, Count, Offset), int, MPI_Comm)                 \
  FORMS(X, Allgather, Iallgather, suffix, allgather, Read::blocks,                                         \
        COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  FORMS(X, Allgatherv, Iallgatherv, suffix, allgatherv, Read::allgatherv,                                  \
        COPSE_EVEN(const void*, Count), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)                      \
  FORMS(X, Alltoall, Ialltoall, suffix, alltoall, Read::blocks,                                            \
        COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  FORMS(X, Alltoallv, Ialltoallv, suffix, alltoallv, Read::alltoallv,                                      \
        COPSE_UNEVEN(const void*, Count, Offset), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)            \
  FORMS(X, Alltoallw, Ialltoallw, suffix, alltoallw, Read::alltoallw<>,                                    \
        COPSE_TYPED(const void*, Count, Offset), COPSE_TYPED(void*, Count, Offset), MPI_Comm)              \
  FORMS(X, Reduce, Ireduce, suffix, reduce, Read::reduce,                                                  \
        const void*, COPSE_EVEN(void*, Count), MPI_Op, int, MPI_Comm)                                      \
  FORMS(X, Allreduce, Iallreduce, suffix, allreduce, Read::vectors,                                        \
        const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  FORMS(X, Reduce_scatter, Ireduce_scatter, suffix, reduce_scatter, Read::reduce_scatter,                  \
        const void*, void*, const Count*, MPI_Datatype, MPI_Op, MPI_Comm)                                  \
  FORMS(X, Reduce_scatter_block, Ireduce_scatter_block, suffix, reduce_scatter_block, Read::vectors,       \
        const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  FORMS(X, Scan, Iscan, suffix, scan, Read::vectors,                                                       \
        const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  FORMS(X, Exscan, Iexscan, suffix, exscan, Read::vectors,                                                 \
        const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  FORMS(X, Neighbor_allgather, Ineighbor_allgather, suffix, neighbor_allgather, Read::blocks,              \
        COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  FORMS(X, Neighbor_allgatherv, Ineighbor_allgatherv, suffix, neighbor_allgatherv, Read::allgatherv,       \
        COPSE_EVEN(const void*, Count), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)                      \
  FORMS(X, Neighbor_alltoall, Ineighbor_alltoall, suffix, neighbor_alltoall, Read::blocks,                 \
        COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  FORMS(X, Neighbor_alltoallv, Ineighbor_alltoallv, suffix, neighbor_alltoallv, Read::alltoallv,           \
        COPSE_UNEVEN(const void*, Count, Offset), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)            \
  FORMS(X, Neighbor_alltoallw, Ineighbor_alltoallw, suffix, neighbor_alltoallw, Read::alltoallw<MPI_Aint>, \
        COPSE_TYPED(const void*, Count, MPI_Aint), COPSE_TYPED(void*, Count, MPI_Aint), MPI_Comm)

#define COPSE_BARRIER(X, FORMS) FORMS(X, Barrier, Ibarrier, , barrier, Narrow::barrier, MPI_Comm)

#define COPSE_LIFETIME_FUNCTIONS(X)                                                      \
  X(MPI_Init, checked, init, (init), int*, char***)                                      \
  X(MPI_Init_thread, checked, init, (init), int*, char***, int, int*)                    \
  X(MPI_Finalize, checked, optional, (finalize), )                                       \
  X(MPI_Session_init, unchecked, vital, (open_session), MPI_Info, MPI_Errhandler, void*) \
  X(MPI_Session_finalize, unchecked, vital, (close_session), void*)                      \
  X(MPI_Comm_create_from_group, unchecked, vital, (create_from_group),                   \
    MPI_Group, const char*, MPI_Info, MPI_Errhandler, MPI_Comm*)                         \
  X(MPI_Comm_set_attr, checked, vital, (set_attribute), MPI_Comm, int, void*)            \
  X(MPI_Attr_put, unchecked, vital, (set_attribute), MPI_Comm, int, void*)               \
  X(MPI_Comm_free, checked, vital, (free_communicator), MPI_Comm*)                       \
  X(MPI_Comm_disconnect, checked, vital, (free_communicator), MPI_Comm*)

// All that make an intracommunicator from another communicator.
#define COPSE_CONSTRUCTOR(X, Name, handler, ...) X(MPI_##Name, checked, vital, (handler), MPI_Comm, __VA_ARGS__)
#define COPSE_CONSTRUCTORS(X)                                                                               \
  COPSE_CONSTRUCTOR(X, Comm_dup, construct<Birth::duplicate>, MPI_Comm*)                                    \
  COPSE_CONSTRUCTOR(X, Comm_dup_with_info, construct<Birth::duplicate>, MPI_Info, MPI_Comm*)                \
  COPSE_CONSTRUCTOR(X, Comm_idup, construct<Birth::pending_duplicate>, MPI_Comm*, MPI_Request*)             \
  COPSE_CONSTRUCTOR(X, Comm_idup_with_info, construct<Birth::pending_duplicate>,                            \
                    MPI_Info, MPI_Comm*, MPI_Request*)                                                      \
  COPSE_CONSTRUCTOR(X, Comm_create, construct<Birth::subset>, MPI_Group, MPI_Comm*)                         \
  COPSE_CONSTRUCTOR(X, Comm_split, construct<Birth::subset>, int, int, MPI_Comm*)                           \
  COPSE_CONSTRUCTOR(X, Comm_split_type, construct<Birth::subset>, int, int, MPI_Info, MPI_Comm*)            \
  COPSE_CONSTRUCTOR(X, Cart_create, construct<Birth::subset>, int, const int*, const int*, int, MPI_Comm*)  \
  COPSE_CONSTRUCTOR(X, Cart_sub, construct<Birth::subset>, const int*, MPI_Comm*)                           \
  COPSE_CONSTRUCTOR(X, Graph_create, construct<Birth::subset>, int, const int*, const int*, int, MPI_Comm*) \
  COPSE_CONSTRUCTOR(X, Dist_graph_create, construct_distributed_graph,                                      \
                    int, const int*, const int*, const int*, const int*, MPI_Info, int, MPI_Comm*)          \
  COPSE_CONSTRUCTOR(X, Dist_graph_create_adjacent, construct<Birth::subset>,                                \
                    int, const int*, const int*, int, const int*, const int*, MPI_Info, int, MPI_Comm*)     \
  COPSE_CONSTRUCTOR(X, Comm_create_group, construct<Birth::by_members>, MPI_Group, int, MPI_Comm*)          \
  COPSE_CONSTRUCTOR(X, Intercomm_merge, construct<Birth::by_members>, int, MPI_Comm*)

#define COPSE_REQUEST_FUNCTIONS(X)                                                           \
  X(MPI_Start, checked, request, (start), MPI_Request*)                                      \
  X(MPI_Startall, checked, request, (start_all), int, MPI_Request*)                          \
  X(MPI_Request_free, checked, request, (free_request), MPI_Request*)                        \
  X(MPI_Request_c2f, unchecked, optional, (convert_request), MPI_Request)

#define COPSE_INSPECTION(X, which, ...)                                                                          \
  X(MPI_Request_get_status_##which, unchecked, request, (inspect_##which), int, const MPI_Request*, __VA_ARGS__)
#define COPSE_COMPLETION_FUNCTIONS(X)                                                        \
  X(MPI_Wait, checked, request, (wait), MPI_Request*, MPI_Status*)                           \
  X(MPI_Waitall, checked, request, (wait_all), int, MPI_Request*, MPI_Status*)               \
  X(MPI_Waitany, checked, request, (wait_any), int, MPI_Request*, int*, MPI_Status*)         \
  X(MPI_Waitsome, checked, request, (wait_some), int, MPI_Request*, int*, int*, MPI_Status*) \
  X(MPI_Test, checked, request, (test), MPI_Request*, int*, MPI_Status*)                     \
  X(MPI_Testall, checked, request, (test_all), int, MPI_Request*, int*, MPI_Status*)         \
  X(MPI_Testany, checked, request, (test_any), int, MPI_Request*, int*, int*, MPI_Status*)   \
  X(MPI_Testsome, checked, request, (test_some), int, MPI_Request*, int*, int*, MPI_Status*) \
  X(MPI_Request_get_status, checked, request, (inspect), MPI_Request, int*, MPI_Status*)     \
  COPSE_INSPECTION(X, all, int*, MPI_Status*)                                              \
  COPSE_INSPECTION(X, any, int*, int*, MPI_Status*)                                        \
  COPSE_INSPECTION(X, some, int*, int*, MPI_Status*)

// The MPI runs these, but copse keeps its own requests moving while they block.
#define COPSE_MESSAGE_FUNCTIONS(X)                                                                       \
  X(MPI_Send, checked, message,  (send<PMPI_Isend>), COPSE_EVEN(const void*, int), int, int, MPI_Comm)   \
  X(MPI_Ssend, checked, message,  (send<PMPI_Issend>), COPSE_EVEN(const void*, int), int, int, MPI_Comm) \
  X(MPI_Recv, checked, message,  (receive), COPSE_EVEN(void*, int), int, int, MPI_Comm, MPI_Status*)     \
  X(MPI_Sendrecv, checked, message,  (send_and_receive),                                                 \
    COPSE_EVEN(const void*, int), int, int, COPSE_EVEN(void*, int), int, int, MPI_Comm, MPI_Status*)     \
  X(MPI_Probe, checked, message,  (probe), int, int, MPI_Comm, MPI_Status*)

// Other ranks' calls on such a window may need this rank's MPI to make progress.
#define COPSE_WINDOW(X, Name, ...) X(MPI_##Name, checked, message, (make_window), __VA_ARGS__, MPI_Win*)
#define COPSE_WINDOW_CREATORS(X)                                               \
  COPSE_WINDOW(X, Win_create, void*, MPI_Aint, int, MPI_Info, MPI_Comm)        \
  COPSE_WINDOW(X, Win_create_c, void*, MPI_Aint, MPI_Aint, MPI_Info, MPI_Comm) \
  COPSE_WINDOW(X, Win_create_dynamic, MPI_Info, MPI_Comm)                      \
  COPSE_WINDOW(X, Win_allocate, MPI_Aint, int, MPI_Info, MPI_Comm, void*)      \
  COPSE_WINDOW(X, Win_allocate_c, MPI_Aint, MPI_Aint, MPI_Info, MPI_Comm, void*)

#define COPSE_MEMORY_FUNCTIONS(X)                                                 \
  X(MPI_Alloc_mem, checked, memory, (allocate_memory), MPI_Aint, MPI_Info, void*) \
  X(MPI_Free_mem, checked, memory, (free_memory), void*)

// Other tools give MPI_Pcontrol further arguments.
#define COPSE_PROFILING_FUNCTIONS(X)                                         \
  X(MPI_Abort, checked, optional, (abort_job), MPI_Comm, int)                \
  X(MPI_Pcontrol, unchecked, optional, (control), int, void*, void*, void*)  \
  X(MPI_Comm_set_name, checked, optional, (set_name), MPI_Comm, const char*)

#define COPSE_FUNCTIONS(X)                                         \
  COPSE_LIFETIME_FUNCTIONS(X)                                      \
  COPSE_BARRIER(X, COPSE_FORMS)                                    \
  COPSE_COLLECTIVES(X, COPSE_FORMS, , Narrow, int, int)            \
  COPSE_COLLECTIVES(X, COPSE_FORMS, _c, Wide, MPI_Count, MPI_Aint) \
  COPSE_BARRIER(X, COPSE_EXTENSION)                                \
  COPSE_COLLECTIVES(X, COPSE_EXTENSION, , Narrow, int, int)        \
  COPSE_CONSTRUCTORS(X)                                            \
  COPSE_REQUEST_FUNCTIONS(X)                                       \
  COPSE_COMPLETION_FUNCTIONS(X)                                    \
  COPSE_MESSAGE_FUNCTIONS(X)                                       \
  COPSE_WINDOW_CREATORS(X)                                         \
  COPSE_MEMORY_FUNCTIONS(X)                                        \
  COPSE_PROFILING_FUNCTIONS(X)                                     \
  COPSE_TIMED_FUNCTIONS(X)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
