// What the preload and a back end call of each other.
#pragma once

// NOLINTBEGIN(modernize-deprecated-headers): this is C as well
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
// NOLINTEND(modernize-deprecated-headers)

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// A back end's exports.

// The preload calls it for each entry point that the MPI has, with the function that calls would
// reach without copse. That is the MPI's own, or else another tool's. It returns the function to
// call instead.
void* copse_interpose(const char* name, void* next, bool is_mpis_own);

// Gets the place of an MPI_Request that has just been made for one of Fortran's bindings, and the
// arrays of datatypes that the binding has allocated for that call.
void copse_disguise_request(void* request, const uintptr_t* arrays, size_t count);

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
// Whether that is so for a function that copse needs only for its profile of all MPI time.
bool copse_is_timing_hidden(void);  // NOLINT(modernize-redundant-void-arg)
// Whether another tool takes MPI_Alloc_mem or MPI_Free_mem before copse.
bool copse_is_memory_hidden(void);  // NOLINT(modernize-redundant-void-arg)

// Whether MPI_Get_library_version's text is that of MPICH or one of its relatives.
bool copse_names_mpich(const char* version);

// Whether the launcher calls this process rank 0. The MPI need not have started.
bool copse_speaks_for_job(void);  // NOLINT(modernize-redundant-void-arg)

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
