#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// The standard fixes the name of a library that has its binary interface.
static inline bool is_standard_abi(const char* path) {
  const char* const slash = strrchr(path, '/');
  return strstr(slash != NULL ? slash : path, "libmpi_abi") != NULL;
}

// Finds the MPI that the program has loaded, and opens the matching back end, or returns null.
void* copse_open_back_end(void);

// The same, to serve the preload. Call it once.
void copse_load(void);

// After that: the back end's function for an entry point, or else the MPI's. If the MPI has none,
// this ends the process, as the dynamic linker would have.
void* copse_find(const char* name);

// Whether MPI_Init or MPI_Init_thread has reached the preload.
bool copse_has_seen_init(void);

// copse_disguise_request, if there is a back end.
void copse_disguise(void* request, const uintptr_t* arrays, size_t count);

// Tells copse_find_hiding of a library whose calls of `symbol` cannot be led to copse.
void copse_note_bypass(const char* symbol, const char* library);

// The addresses that a library takes up. Unlike dladdr, this searches no table of symbols.
struct Extent {
  uintptr_t begin;
  uintptr_t end;
};
// Empty if the address is in no library.
struct Extent copse_extent_around(const void* address);
struct Extent copse_own_extent(void);

static inline bool is_within(struct Extent extent, const void* address) {
  return (uintptr_t)address - extent.begin < extent.end - extent.begin;
}

// By the environment. The back end also honours a config file that says so.
bool copse_is_disabled(void);
