// What the preload and a back end have in common: the list of MPI functions that copse takes over.
#pragma once

// X(MPI name, number of arguments, the back end's function)
#define COPSE_ENTRY_POINTS(X)  \
  X(Init, 2, init)             \
  X(Init_thread, 4, init)      \
  X(Barrier, 1, barrier)       \
  X(Bcast, 5, bcast)           \
  X(Bcast_c, 5, bcast)         \
  X(Scatter, 8, scatter)       \
  X(Scatter_c, 8, scatter)     \
  X(Gather, 8, gather)         \
  X(Gather_c, 8, gather)       \
  X(Allgather, 7, allgather)   \
  X(Allgather_c, 7, allgather) \
  X(Reduce, 7, reduce)         \
  X(Reduce_c, 7, reduce)       \
  X(Allreduce, 6, allreduce)   \
  X(Allreduce_c, 6, allreduce)

#ifdef __cplusplus
extern "C" {
#endif

// A back end's only export. The preload calls it for each entry point that the MPI has, with the
// function that calls would reach without copse. It returns the function to call instead.
__attribute__((visibility("default"))) void* copse_interpose(const char* name, void* next);

#ifdef __cplusplus
}
#endif
