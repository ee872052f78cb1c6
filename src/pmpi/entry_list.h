// What the preload and a back end have in common: the list of MPI functions that copse takes over.
#pragma once

// X(symbol, number of arguments, the back end's function)
#define COPSE_MPI_ENTRY_POINTS(X)                        \
  X(MPI_Init, 2, init)                                   \
  X(MPI_Init_thread, 4, init)                            \
  X(MPI_Comm_set_attr, 3, set_attribute)                 \
  X(MPI_Attr_put, 3, set_attribute)                      \
  X(MPI_Barrier, 1, barrier)                             \
  X(MPI_Bcast, 5, bcast)                                 \
  X(MPI_Bcast_c, 5, bcast)                               \
  X(MPI_Scatter, 8, scatter)                             \
  X(MPI_Scatter_c, 8, scatter)                           \
  X(MPI_Scatterv, 9, scatterv)                           \
  X(MPI_Scatterv_c, 9, scatterv)                         \
  X(MPI_Gather, 8, gather)                               \
  X(MPI_Gather_c, 8, gather)                             \
  X(MPI_Gatherv, 9, gatherv)                             \
  X(MPI_Gatherv_c, 9, gatherv)                           \
  X(MPI_Allgather, 7, allgather)                         \
  X(MPI_Allgather_c, 7, allgather)                       \
  X(MPI_Allgatherv, 8, allgatherv)                       \
  X(MPI_Allgatherv_c, 8, allgatherv)                     \
  X(MPI_Alltoall, 7, alltoall)                           \
  X(MPI_Alltoall_c, 7, alltoall)                         \
  X(MPI_Alltoallv, 9, alltoallv)                         \
  X(MPI_Alltoallv_c, 9, alltoallv)                       \
  X(MPI_Alltoallw, 9, alltoallw)                         \
  X(MPI_Alltoallw_c, 9, alltoallw)                       \
  X(MPI_Reduce, 7, reduce)                               \
  X(MPI_Reduce_c, 7, reduce)                             \
  X(MPI_Allreduce, 6, allreduce)                         \
  X(MPI_Allreduce_c, 6, allreduce)                       \
  X(MPI_Reduce_scatter, 6, reduce_scatter)               \
  X(MPI_Reduce_scatter_c, 6, reduce_scatter)             \
  X(MPI_Reduce_scatter_block, 6, reduce_scatter_block)   \
  X(MPI_Reduce_scatter_block_c, 6, reduce_scatter_block) \
  X(MPI_Scan, 6, scan)                                   \
  X(MPI_Scan_c, 6, scan)                                 \
  X(MPI_Exscan, 6, exscan)                               \
  X(MPI_Exscan_c, 6, exscan)

// `use mpi_f08` reaches the symbols above only for calls that have a buffer.
#define COPSE_ENTRY_POINTS(X) COPSE_MPI_ENTRY_POINTS(X) X(mpi_barrier_f08_, 2, barrier_f08)

#ifdef __cplusplus
extern "C" {
#endif

// A back end's only export. The preload calls it for each entry point that the MPI has, with the
// function that calls would reach without copse. It returns the function to call instead.
__attribute__((visibility("default"))) void* copse_interpose(const char* name, void* next);

#ifdef __cplusplus
}
#endif
