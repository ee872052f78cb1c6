#include "pmpi/preload/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/flag_words.h"
#include "pmpi/exports.h"

// MPICH's limit, which is the largest of any MPI.
enum { max_version_bytes = 8192 };

// The dynamic linker's, for a symbol that it cannot find.
enum { missing_symbol_status = 127 };

struct Search {
  int skip;
  char path[PATH_MAX];
};

static int note_path(struct dl_phdr_info* library, size_t size, void* state) {
  (void)size;
  struct Search* const search = state;
  if (search->skip-- > 0) return 0;
  snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
  return 1;
}

// `state` holds the address, and gets the extent.
static int note_extent(struct dl_phdr_info* library, size_t size, void* state) {
  (void)size;
  struct Extent* const wanted = state;
  struct Extent extent = {UINTPTR_MAX, 0};
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* const segment = &library->dlpi_phdr[i];
    const uintptr_t begin = library->dlpi_addr + segment->p_vaddr;
    if (segment->p_type != PT_LOAD) continue;
    if (begin < extent.begin) extent.begin = begin;
    if (begin + segment->p_memsz > extent.end) extent.end = begin + segment->p_memsz;
  }
  if (wanted->begin < extent.begin || wanted->begin >= extent.end) return 0;
  *wanted = extent;
  return 1;
}

struct Extent copse_extent_around(const void* address) {
  struct Extent extent = {(uintptr_t)address, (uintptr_t)address};
  dl_iterate_phdr(note_extent, &extent);
  return extent;
}

static const char landmark = 0;

struct Extent copse_own_extent(void) { return copse_extent_around(&landmark); }

// Looks in every library but the preload, even those that were loaded privately, as Python's are.
// They are opened outside dl_iterate_phdr, which holds a lock of the dynamic linker's.
static void* find_anywhere(const char* name) {
  for (int position = 0;; ++position) {
    struct Search search = {.skip = position};
    if (dl_iterate_phdr(note_path, &search) == 0) return NULL;
    void* const library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL) continue;
    void* const found = dlsym(library, name);
    dlclose(library);
    if (found != NULL && !is_within(copse_own_extent(), found)) return found;
  }
}

// A back end binds to the MPI's symbols, and sees only global ones.
static void expose_mpi(void) {
  Dl_info home;
  if (dlsym(RTLD_DEFAULT, "PMPI_Init") == NULL && dladdr(find_anywhere("PMPI_Init"), &home) != 0) {
    dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
}

// The first line of what the MPI calls itself.
static void read_version(char version[max_version_bytes]) {
  int (*const get)(char*, int*) =
      __extension__(int (*)(char*, int*)) dlsym(RTLD_DEFAULT, "PMPI_Get_library_version");
  int length = 0;
  if (get == NULL || get(version, &length) != 0) snprintf(version, max_version_bytes, "unknown");
  version[strcspn(version, ",\n")] = '\0';
}

bool copse_names_mpich(const char* version) {
  return strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
}

// The drafts of the standard's interface have other constants.
static bool has_standard_abi_1(void) {
  int (*const get)(int*, int*) =
      __extension__(int (*)(int*, int*)) dlsym(RTLD_DEFAULT, "PMPI_Abi_get_version");
  int major = 0;
  int minor = 0;
  return get != NULL && get(&major, &minor) == 0 && major == 1;
}

static const char* back_end_for(const char* version) {
  Dl_info home;
  if (dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &home) != 0 && is_standard_abi(home.dli_fname))
    return has_standard_abi_1() ? "libcopse-standard.so" : NULL;
  if (strstr(version, "Open MPI")) return "libcopse-openmpi.so";
  return copse_names_mpich(version) ? "libcopse-mpich.so" : NULL;
}

bool copse_speaks_for_job(void) {
  static const char* const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                          "SLURM_PROCID"};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; ++i) {
    const char* const rank = getenv(variables[i]);
    if (rank != NULL) return strcmp(rank, "0") == 0;
  }
  return true;
}

static void* open_beside_preload(const char* name) {
  Dl_info home = {.dli_fname = ""};
  dladdr(&landmark, &home);
  const char* const self = home.dli_fname;
  const char* const slash = strrchr(self, '/');
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s%s", slash != NULL ? (int)(slash + 1 - self) : 0, self, name);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

bool copse_is_disabled(void) {
  static const char* const words[] = {COPSE_WORDS_FOR_ON};
  const char* value = getenv("COPSE_DISABLE");
  if (value == NULL) return false;
  value += strspn(value, COPSE_BLANKS);
  for (size_t i = 0; i < sizeof words / sizeof *words; ++i) {
    const size_t length = strlen(words[i]);
    if (strncasecmp(value, words[i], length) != 0) continue;
    if (value[length + strspn(value + length, COPSE_BLANKS)] == '\0') return true;
  }
  return false;
}

void* copse_open_back_end(void) {
  expose_mpi();
  char version[max_version_bytes] = "";
  read_version(version);
  // A serial stand-in for MPI has no PMPI_ symbols.
  if (copse_is_disabled() || dlsym(RTLD_DEFAULT, "PMPI_Init") == NULL) return NULL;
  const char* const name = back_end_for(version);
  void* const back_end = name != NULL ? open_beside_preload(name) : NULL;
  if (back_end == NULL && copse_speaks_for_job()) {
    fprintf(stderr, "copse: no back end for this MPI (%s), so the program runs without copse\n",
            name != NULL ? dlerror() : version);
  }
  return back_end;
}

static __typeof__(&copse_interpose) interpose;
static __typeof__(&copse_disguise_request) disguise;

void copse_load(void) {
  void* const back_end = copse_open_back_end();
  if (back_end == NULL) return;
  interpose = __extension__(__typeof__(interpose)) dlsym(back_end, "copse_interpose");
  disguise = __extension__(__typeof__(disguise)) dlsym(back_end, "copse_disguise_request");
}

void copse_disguise(void* request, const uintptr_t* arrays, size_t count) {
  if (disguise != NULL) disguise(request, arrays, count);
}

// The function that a call would reach without copse, or null.
static void* find_next(const char* name) {
  void* const next = dlsym(RTLD_NEXT, name);
  return next != NULL ? next : find_anywhere(name);
}

static bool has_seen_init;

bool copse_has_seen_init(void) { return has_seen_init; }

void* copse_find(const char* name) {
  if (strcmp(name, "MPI_Init") == 0 || strcmp(name, "MPI_Init_thread") == 0) has_seen_init = true;
  void* const next = find_next(name);
  if (next == NULL) {
    fprintf(stderr, "copse: the program calls %s, which its MPI does not have\n", name);
    _Exit(missing_symbol_status);
  }
  if (interpose == NULL) return next;
  return interpose(name, next,
                   is_within(copse_extent_around(dlsym(RTLD_DEFAULT, "PMPI_Init")), next));
}
