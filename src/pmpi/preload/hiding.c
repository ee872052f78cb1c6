// Finds PMPI tools that stand in front of copse. If such a tool took MPI_Wait and copse took
// MPI_Start, the program would read its result too early.
#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "pmpi/entry_list.h"
#include "pmpi/preload/loader.h"

#define NAME(name, ...) #name,
static const char* const beginnings[] = {COPSE_BEGINNINGS(NAME) NULL};
static const char* const entry_points[] = {COPSE_VITAL_ENTRY_POINTS(NAME) NULL};

static bool has_told = false;

// A program that takes a function's address gets a stub of its own, which defines nothing.
static bool find_definition(const char* name, Dl_info* home) {
  void* const address = dlsym(RTLD_DEFAULT, name);
  const ElfW(Sym)* symbol = NULL;
  return address != NULL && dladdr1(address, home, (void**)&symbol, RTLD_DL_SYMENT) != 0 &&
         (symbol == NULL || symbol->st_shndx != SHN_UNDEF);
}

// Whether `name` is defined, and by neither the preload nor the library at `rightful`.
static bool is_taken(const char* name, const void* rightful, struct CopseHiding* hiding) {
  Dl_info home;
  if (!find_definition(name, &home) || home.dli_fbase == rightful ||
      home.dli_fbase == copse_own_home().dli_fbase) {
    return false;
  }
  snprintf(hiding->symbol, sizeof hiding->symbol, "%s", name);
  snprintf(hiding->library, sizeof hiding->library, "%s", home.dli_fname);
  hiding->is_told = has_told;
  return true;
}

// Fortran's mpi_wait_ reaches copse by calling MPI_Wait, but a tool's own calls PMPI_Wait.
static bool is_taken_in_fortran(const char* name, struct CopseHiding* hiding) {
  if (islower(*name)) return false;
  char shifted[sizeof hiding->symbol];
  snprintf(shifted, sizeof shifted, "p%s_", name);
  for (char* letter = shifted; *letter != '\0'; ++letter) *letter = (char)tolower(*letter);
  Dl_info bindings;
  return find_definition(shifted, &bindings) && is_taken(shifted + 1, bindings.dli_fbase, hiding);
}

bool copse_find_hiding(struct CopseHiding* hiding) {
  const bool has_fortran = dlsym(RTLD_DEFAULT, "pmpi_init_") != NULL;
  for (const char* const* name = entry_points; *name != NULL; ++name) {
    if (is_taken(*name, NULL, hiding) || (has_fortran && is_taken_in_fortran(*name, hiding))) {
      return true;
    }
  }
  return false;
}

// A tool that takes MPI_Init may leave copse no later chance to speak.
__attribute__((constructor)) static void check_beginnings(void) {
  struct CopseHiding hiding;
  for (const char* const* name = beginnings; *name != NULL && !has_told; ++name) {
    if (!is_taken(*name, NULL, &hiding) || copse_is_disabled() || !copse_speaks_for_job()) continue;
    fprintf(stderr, "copse: %s hides copse's %s, so the MPI runs all collectives\n", hiding.library,
            hiding.symbol);
    has_told = true;
  }
}
