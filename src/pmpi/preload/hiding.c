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
static struct CopseHiding bypass;

// A program that takes a function's address gets a stub of its own, which defines nothing.
static bool is_definition(const void* address, Dl_info* home) {
  const ElfW(Sym)* symbol = NULL;
  return address != NULL && dladdr1(address, home, (void**)&symbol, RTLD_DL_SYMENT) != 0 &&
         (symbol == NULL || symbol->st_shndx != SHN_UNDEF);
}

static void describe(const char* symbol, const char* library, struct CopseHiding* hiding) {
  snprintf(hiding->symbol, sizeof hiding->symbol, "%.*s", (int)sizeof hiding->symbol - 1, symbol);
  snprintf(hiding->library, sizeof hiding->library, "%s", library);
  hiding->is_told = has_told;
}

void copse_note_bypass(const char* symbol, const char* library) {
  describe(symbol, library, &bypass);
}

// Whether `name` is defined, and not by the `rightful` library.
static bool is_taken(const char* name, struct Extent rightful, struct CopseHiding* hiding) {
  const void* const address = dlsym(RTLD_DEFAULT, name);
  Dl_info home;
  if (is_within(rightful, address) || !is_definition(address, &home)) return false;
  describe(name, home.dli_fname, hiding);
  return true;
}

// Where the functions of each language belong. Empty for a binding that is not loaded.
struct Homes {
  struct Extent c;
  struct Extent fortran;
  struct Extent f08;
};

static struct Extent home_of(const char* name, struct Extent otherwise) {
  const void* const address = dlsym(RTLD_DEFAULT, name);
  Dl_info home;
  return is_definition(address, &home) ? copse_extent_around(address) : otherwise;
}

static struct Homes find_homes(void) {
  const struct Extent fortran = home_of("pmpi_init_", (struct Extent){0, 0});
  return (struct Homes){copse_own_extent(), fortran, home_of("pmpi_init_f08_", fortran)};
}

// The MPI's mpi_wait_ reaches copse, but a tool's own may call PMPI_Wait.
static bool is_taken_in_fortran(const char* name, const char* suffix, struct Extent binding,
                                struct CopseHiding* hiding) {
  char lower[sizeof hiding->symbol];
  snprintf(lower, sizeof lower, "%.*s%s", most_name_bytes, name, suffix);
  for (char* letter = lower; *letter != '\0'; ++letter) *letter = (char)tolower(*letter);
  return binding.end != 0 && is_taken(lower, binding, hiding);
}

static bool is_taken_in_any_language(const char* name, struct Homes homes,
                                     struct CopseHiding* hiding) {
  return is_taken(name, homes.c, hiding) || is_taken_in_fortran(name, "_", homes.fortran, hiding) ||
         is_taken_in_fortran(name, "_f08_", homes.f08, hiding);
}

static bool is_any_taken(enum Role first, enum Role last, struct CopseHiding* hiding) {
  const struct Homes homes = find_homes();
  for (int i = 0; i < entry_point_count; ++i) {
    const struct EntryPoint* const entry = &entry_points[i];
    if (entry->role >= first && entry->role <= last &&
        is_taken_in_any_language(entry->name, homes, hiding))
      return true;
  }
  return false;
}

bool copse_is_timing_hidden(void) {
  struct CopseHiding hiding;
  return is_any_taken(role_message, role_timed, &hiding);
}

bool copse_is_memory_hidden(void) {
  struct CopseHiding hiding;
  return is_any_taken(role_memory, role_memory, &hiding);
}

bool copse_find_hiding(struct CopseHiding* hiding) {
  if (is_any_taken(role_init, role_request, hiding)) return true;
  *hiding = bypass;
  return bypass.symbol[0] != '\0';
}

// A tool that takes MPI_Init may leave copse no later chance to speak.
__attribute__((constructor)) static void check_beginnings(void) {
  const struct Homes homes = find_homes();
  struct CopseHiding hiding;
  for (int i = 0; i < entry_point_count && !has_told; ++i) {
    if (entry_points[i].role != role_init ||
        !is_taken_in_any_language(entry_points[i].name, homes, &hiding) || copse_is_disabled() ||
        !copse_speaks_for_job())
      continue;
    fprintf(stderr, "copse: %s hides copse's %s, so the MPI runs all collectives\n", hiding.library,
            hiding.symbol);
    has_told = true;
  }
}
