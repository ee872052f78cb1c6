// The table of the MPI functions that copse takes over. The preload, its search for tools that hide
// a function, and the back ends are all generated from it. A row is
//
//   X(symbol, language, role, (handler), the types of the parameters...)
//
// language  `c`, whose types the compiler checks against mpi.h; `c_unchecked`, which the MPIs
//           declare in different ways; `fortran`; or `fortran_text`, which ends in a string's
//           hidden length.
// role      `init` starts the MPI. If another tool takes a `vital` function, copse can run no
//           collective. One that is `optional` serves only speed or the profile.
// handler   The back end's function. It gets what the call would have reached without copse, and
//           then the arguments as C has them.
#pragma once

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)

// A function that `use mpi_f08` of the MPICH family calls without passing the C symbol. It does so
// for all that have no buffer.
#define COPSE_C_AND_F08(X, Name, name, role, handler, ...)        \
  X(MPI_##Name, c, role, handler, __VA_ARGS__)                    \
  X(mpi_##name##_f08_, fortran, role, handler, __VA_ARGS__, int*)

// The blocking, nonblocking and persistent form of a collective. `read` takes its arguments.
#define COPSE_FORMS(X, Name, Iname, suffix, op, read, ...)                                                       \
  X(MPI_##Name##suffix, c, vital, (Forms<Op::op, read>::blocking), __VA_ARGS__)                                  \
  X(MPI_##Iname##suffix, c, vital, (Forms<Op::op, read>::nonblocking), __VA_ARGS__, MPI_Request*)                \
  X(MPI_##Name##_init##suffix, c, vital, (Forms<Op::op, read>::persistent), __VA_ARGS__, MPI_Info, MPI_Request*)

// The parameters that describe a buffer: with one count, with counts and offsets, and also types.
#define COPSE_EVEN(Data, Count) Data, Count, MPI_Datatype
#define COPSE_UNEVEN(Data, Count, Offset) Data, const Count*, const Offset*, MPI_Datatype
#define COPSE_TYPED(Data, Count, Offset) Data, const Count*, const Offset*, const MPI_Datatype*

// `Read` is the instance of Signatures that has these types of counts and offsets.
#define COPSE_COLLECTIVES(X, suffix, Read, Count, Offset)                                                        \
  COPSE_FORMS(X, Bcast, Ibcast, suffix, bcast, Read::bcast,                                                      \
              COPSE_EVEN(void*, Count), int, MPI_Comm)                                                           \
  COPSE_FORMS(X, Scatter, Iscatter, suffix, scatter, Read::rooted_blocks,                                        \
              COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), int, MPI_Comm)                           \
  COPSE_FORMS(X, Scatterv, Iscatterv, suffix, scatterv, Read::scatterv,                                          \
              COPSE_UNEVEN(const void*, Count, Offset), COPSE_EVEN(void*, Count), int, MPI_Comm)                 \
  COPSE_FORMS(X, Gather, Igather, suffix, gather, Read::rooted_blocks,                                           \
              COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), int, MPI_Comm)                           \
  COPSE_FORMS(X, Gatherv, Igatherv, suffix, gatherv, Read::gatherv,                                              \
              COPSE_EVEN(const void*, Count), COPSE_UNEVEN(void*, Count, Offset), int, MPI_Comm)                 \
  COPSE_FORMS(X, Allgather, Iallgather, suffix, allgather, Read::blocks,                                         \
              COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  COPSE_FORMS(X, Allgatherv, Iallgatherv, suffix, allgatherv, Read::allgatherv,                                  \
              COPSE_EVEN(const void*, Count), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)                      \
  COPSE_FORMS(X, Alltoall, Ialltoall, suffix, alltoall, Read::blocks,                                            \
              COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  COPSE_FORMS(X, Alltoallv, Ialltoallv, suffix, alltoallv, Read::alltoallv,                                      \
              COPSE_UNEVEN(const void*, Count, Offset), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)            \
  COPSE_FORMS(X, Alltoallw, Ialltoallw, suffix, alltoallw, Read::alltoallw<>,                                    \
              COPSE_TYPED(const void*, Count, Offset), COPSE_TYPED(void*, Count, Offset), MPI_Comm)              \
  COPSE_FORMS(X, Reduce, Ireduce, suffix, reduce, Read::reduce,                                                  \
              const void*, COPSE_EVEN(void*, Count), MPI_Op, int, MPI_Comm)                                      \
  COPSE_FORMS(X, Allreduce, Iallreduce, suffix, allreduce, Read::vectors,                                        \
              const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  COPSE_FORMS(X, Reduce_scatter, Ireduce_scatter, suffix, reduce_scatter, Read::reduce_scatter,                  \
              const void*, void*, const Count*, MPI_Datatype, MPI_Op, MPI_Comm)                                  \
  COPSE_FORMS(X, Reduce_scatter_block, Ireduce_scatter_block, suffix, reduce_scatter_block, Read::vectors,       \
              const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  COPSE_FORMS(X, Scan, Iscan, suffix, scan, Read::vectors,                                                       \
              const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  COPSE_FORMS(X, Exscan, Iexscan, suffix, exscan, Read::vectors,                                                 \
              const void*, COPSE_EVEN(void*, Count), MPI_Op, MPI_Comm)                                           \
  COPSE_FORMS(X, Neighbor_allgather, Ineighbor_allgather, suffix, neighbor_allgather, Read::blocks,              \
              COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  COPSE_FORMS(X, Neighbor_allgatherv, Ineighbor_allgatherv, suffix, neighbor_allgatherv, Read::allgatherv,       \
              COPSE_EVEN(const void*, Count), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)                      \
  COPSE_FORMS(X, Neighbor_alltoall, Ineighbor_alltoall, suffix, neighbor_alltoall, Read::blocks,                 \
              COPSE_EVEN(const void*, Count), COPSE_EVEN(void*, Count), MPI_Comm)                                \
  COPSE_FORMS(X, Neighbor_alltoallv, Ineighbor_alltoallv, suffix, neighbor_alltoallv, Read::alltoallv,           \
              COPSE_UNEVEN(const void*, Count, Offset), COPSE_UNEVEN(void*, Count, Offset), MPI_Comm)            \
  COPSE_FORMS(X, Neighbor_alltoallw, Ineighbor_alltoallw, suffix, neighbor_alltoallw, Read::alltoallw<MPI_Aint>, \
              COPSE_TYPED(const void*, Count, MPI_Aint), COPSE_TYPED(void*, Count, MPI_Aint), MPI_Comm)

#define COPSE_BARRIERS(X)                                                                                        \
  COPSE_C_AND_F08(X, Barrier, barrier, vital, (Barrier::blocking), MPI_Comm)                                     \
  COPSE_C_AND_F08(X, Ibarrier, ibarrier, vital, (Barrier::nonblocking), MPI_Comm, MPI_Request*)                  \
  COPSE_C_AND_F08(X, Barrier_init, barrier_init, vital, (Barrier::persistent), MPI_Comm, MPI_Info, MPI_Request*)

// Fortran may reach the MPI without passing the C symbols, and every rank must join start-up. No
// Fortran binding of the MPICH family passes them for attributes.
#define COPSE_LIFETIME_FUNCTIONS(X)                                                               \
  X(MPI_Init, c, init, (init), int*, char***)                                                     \
  X(MPI_Init_thread, c, init, (init), int*, char***, int, int*)                                   \
  X(mpi_init_, fortran, init, (init), int*)                                                       \
  X(mpi_init_f08_, fortran, init, (init), int*)                                                   \
  X(mpi_init_thread_, fortran, init, (init), int*, int*, int*)                                    \
  X(mpi_init_thread_f08_, fortran, init, (init), int*, int*, int*)                                \
  X(MPI_Finalize, c, optional, (finalize), )                                                      \
  X(mpi_finalize_f08_, fortran, optional, (finalize), int*)                                       \
  X(MPI_Session_init, c_unchecked, vital, (open_session), MPI_Info, MPI_Errhandler, void*)        \
  X(mpi_session_init_f08_, fortran, vital, (open_session), MPI_Info, MPI_Errhandler, void*, int*) \
  COPSE_C_AND_F08(X, Comm_set_attr, comm_set_attr, vital, (set_attribute), MPI_Comm, int, void*)  \
  X(mpi_comm_set_attr_, fortran, vital, (set_attribute), MPI_Comm, int, void*, int*)              \
  X(MPI_Attr_put, c_unchecked, vital, (set_attribute), MPI_Comm, int, void*)                      \
  X(mpi_attr_put_, fortran, vital, (set_attribute), MPI_Comm, int, void*, int*)                   \
  X(MPI_Comm_free, c, vital, (free_communicator), MPI_Comm*)                                      \
  X(MPI_Comm_disconnect, c, vital, (free_communicator), MPI_Comm*)

// All that make an intracommunicator.
#define COPSE_CONSTRUCTOR(X, Name, name, handler, ...)                    \
  COPSE_C_AND_F08(X, Name, name, vital, (handler), MPI_Comm, __VA_ARGS__)
#define COPSE_CONSTRUCTORS(X)                                                                                             \
  COPSE_CONSTRUCTOR(X, Comm_dup, comm_dup, construct<Birth::duplicate>, MPI_Comm*)                                        \
  COPSE_CONSTRUCTOR(X, Comm_dup_with_info, comm_dup_with_info, construct<Birth::duplicate>, MPI_Info, MPI_Comm*)          \
  COPSE_CONSTRUCTOR(X, Comm_idup, comm_idup, construct<Birth::pending_duplicate>, MPI_Comm*, MPI_Request*)                \
  COPSE_CONSTRUCTOR(X, Comm_idup_with_info, comm_idup_with_info, construct<Birth::pending_duplicate>,                     \
                    MPI_Info, MPI_Comm*, MPI_Request*)                                                                    \
  COPSE_CONSTRUCTOR(X, Comm_create, comm_create, construct<Birth::subset>, MPI_Group, MPI_Comm*)                          \
  COPSE_CONSTRUCTOR(X, Comm_split, comm_split, construct<Birth::subset>, int, int, MPI_Comm*)                             \
  COPSE_CONSTRUCTOR(X, Comm_split_type, comm_split_type, construct<Birth::subset>, int, int, MPI_Info, MPI_Comm*)         \
  COPSE_CONSTRUCTOR(X, Cart_create, cart_create, construct<Birth::subset>, int, const int*, const int*, int, MPI_Comm*)   \
  COPSE_CONSTRUCTOR(X, Cart_sub, cart_sub, construct<Birth::subset>, const int*, MPI_Comm*)                               \
  COPSE_CONSTRUCTOR(X, Graph_create, graph_create, construct<Birth::subset>, int, const int*, const int*, int, MPI_Comm*) \
  COPSE_CONSTRUCTOR(X, Dist_graph_create, dist_graph_create, construct_distributed_graph,                                 \
                    int, const int*, const int*, const int*, const int*, MPI_Info, int, MPI_Comm*)                        \
  COPSE_CONSTRUCTOR(X, Dist_graph_create_adjacent, dist_graph_create_adjacent, construct<Birth::subset>,                  \
                    int, const int*, const int*, int, const int*, const int*, MPI_Info, int, MPI_Comm*)                   \
  COPSE_CONSTRUCTOR(X, Comm_create_group, comm_create_group, construct<Birth::by_members>, MPI_Group, int, MPI_Comm*)     \
  COPSE_CONSTRUCTOR(X, Intercomm_merge, intercomm_merge, construct<Birth::by_members>, int, MPI_Comm*)

#define COPSE_INSPECTION(X, which, ...)                                                                                   \
  X(MPI_Request_get_status_##which, c_unchecked, vital, (inspect_##which), int, const MPI_Request*, __VA_ARGS__)          \
  X(mpi_request_get_status_##which##_f08_, fortran, vital, (inspect_##which), int, const MPI_Request*, __VA_ARGS__, int*)
#define COPSE_REQUEST_FUNCTIONS(X)                                                                             \
  COPSE_C_AND_F08(X, Start, start, vital, (start), MPI_Request*)                                               \
  COPSE_C_AND_F08(X, Startall, startall, vital, (start_all), int, MPI_Request*)                                \
  COPSE_C_AND_F08(X, Request_free, request_free, vital, (free_request), MPI_Request*)                          \
  COPSE_C_AND_F08(X, Wait, wait, vital, (wait), MPI_Request*, MPI_Status*)                                     \
  COPSE_C_AND_F08(X, Waitall, waitall, vital, (wait_all), int, MPI_Request*, MPI_Status*)                      \
  COPSE_C_AND_F08(X, Waitany, waitany, vital, (wait_any), int, MPI_Request*, int*, MPI_Status*)                \
  COPSE_C_AND_F08(X, Waitsome, waitsome, vital, (wait_some), int, MPI_Request*, int*, int*, MPI_Status*)       \
  COPSE_C_AND_F08(X, Test, test, vital, (test), MPI_Request*, int*, MPI_Status*)                               \
  COPSE_C_AND_F08(X, Testall, testall, vital, (test_all), int, MPI_Request*, int*, MPI_Status*)                \
  COPSE_C_AND_F08(X, Testany, testany, vital, (test_any), int, MPI_Request*, int*, int*, MPI_Status*)          \
  COPSE_C_AND_F08(X, Testsome, testsome, vital, (test_some), int, MPI_Request*, int*, int*, MPI_Status*)       \
  COPSE_C_AND_F08(X, Request_get_status, request_get_status, vital, (inspect), MPI_Request, int*, MPI_Status*) \
  COPSE_INSPECTION(X, all, int*, MPI_Status*)                                                                  \
  COPSE_INSPECTION(X, any, int*, int*, MPI_Status*)                                                            \
  COPSE_INSPECTION(X, some, int*, int*, MPI_Status*)

// The MPI runs these, but copse keeps its own requests moving while they block.
#define COPSE_MESSAGE_FUNCTIONS(X)                                                                   \
  X(MPI_Send, c, optional, (send<PMPI_Isend>), COPSE_EVEN(const void*, int), int, int, MPI_Comm)     \
  X(MPI_Ssend, c, optional, (send<PMPI_Issend>), COPSE_EVEN(const void*, int), int, int, MPI_Comm)   \
  X(MPI_Recv, c, optional, (receive), COPSE_EVEN(void*, int), int, int, MPI_Comm, MPI_Status*)       \
  X(MPI_Sendrecv, c, optional, (send_and_receive),                                                   \
    COPSE_EVEN(const void*, int), int, int, COPSE_EVEN(void*, int), int, int, MPI_Comm, MPI_Status*) \
  COPSE_C_AND_F08(X, Probe, probe, optional, (probe), int, int, MPI_Comm, MPI_Status*)

// Other tools give MPI_Pcontrol further arguments.
#define COPSE_PROFILING_FUNCTIONS(X)                                                                 \
  COPSE_C_AND_F08(X, Abort, abort, optional, (abort_job), MPI_Comm, int)                             \
  X(MPI_Pcontrol, c_unchecked, optional, (control), int, void*, void*, void*)                        \
  X(mpi_pcontrol_f08_, fortran, optional, (control), int, int*)                                      \
  X(MPI_Comm_set_name, c, optional, (set_name), MPI_Comm, const char*)                               \
  X(mpi_comm_set_name_f08_, fortran_text, optional, (set_name), MPI_Comm, const char*, int*, size_t)

#define COPSE_FUNCTIONS(X)                            \
  COPSE_LIFETIME_FUNCTIONS(X)                         \
  COPSE_BARRIERS(X)                                   \
  COPSE_COLLECTIVES(X, , Narrow, int, int)            \
  COPSE_COLLECTIVES(X, _c, Wide, MPI_Count, MPI_Aint) \
  COPSE_CONSTRUCTORS(X)                               \
  COPSE_REQUEST_FUNCTIONS(X)                          \
  COPSE_MESSAGE_FUNCTIONS(X)                          \
  COPSE_PROFILING_FUNCTIONS(X)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
