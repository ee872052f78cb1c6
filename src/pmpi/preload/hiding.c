// Finds PMPI tools that stand in front of copse. If such a tool took MPI_Wait and copse took
// MPI_Start, the program would read its result too early.
#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "pmpi/exports.h"
#include "pmpi/preload/entry_points.h"
#include "pmpi/preload/loader.h"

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
  snprintf(hiding->symbol, sizeof hiding->symbol, "%.*s", most_name_bytes, name);
  snprintf(hiding->library, sizeof hiding->library, "%s", home.dli_fname);
  hiding->is_told = has_told;
  return true;
}

// Fortran's mpi_wait_ reaches copse by calling MPI_Wait, but a tool's own calls PMPI_Wait.
static bool is_taken_in_fortran(const char* name, struct CopseHiding* hiding) {
  char shifted[sizeof hiding->symbol];
  snprintf(shifted, sizeof shifted, "p%.*s_", most_name_bytes, name);
  for (char* letter = shifted; *letter != '\0'; ++letter) *letter = (char)tolower(*letter);
  Dl_info bindings;
  return find_definition(shifted, &bindings) && is_taken(shifted + 1, bindings.dli_fbase, hiding);
}

bool copse_find_hiding(struct CopseHiding* hiding) {
  const bool has_fortran = dlsym(RTLD_DEFAULT, "pmpi_init_") != NULL;
  for (int i = 0; i < entry_point_count; ++i) {
    const struct EntryPoint* const entry = &entry_points[i];
    if (entry->role == role_optional) continue;
    if (is_taken(entry->name, NULL, hiding) ||
        (has_fortran && !is_fortran(entry) && is_taken_in_fortran(entry->name, hiding))) {
      return true;
    }
  }
  return false;
}

// A tool that takes MPI_Init may leave copse no later chance to speak.
__attribute__((constructor)) static void check_beginnings(void) {
  struct CopseHiding hiding;
  for (int i = 0; i < entry_point_count && !has_told; ++i) {
    if (entry_points[i].role != role_init || !is_taken(entry_points[i].name, NULL, &hiding) ||
        copse_is_disabled() || !copse_speaks_for_job())
      continue;
    fprintf(stderr, "copse: %s hides copse's %s, so the MPI runs all collectives\n", hiding.library,
            hiding.symbol);
    has_told = true;
  }
}
