#include "pmpi/preload/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmpi/entry_list.h"

// MPICH's limit, which is the largest of any MPI.
enum { max_version_bytes = 8192 };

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

// Python loads its MPI late and privately, where a back end could not see it. This makes it global.
// Libraries are opened outside dl_iterate_phdr, which holds a lock of the dynamic linker's.
static void expose_mpi(void) {
  for (int position = 0; dlsym(RTLD_DEFAULT, "PMPI_Init") == NULL; ++position) {
    struct Search search = {.skip = position};
    if (dl_iterate_phdr(note_path, &search) == 0) return;
    void* const library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL) continue;
    Dl_info home;
    void* const init = dlsym(library, "PMPI_Init");
    if (init != NULL && dladdr(init, &home) != 0) {
      dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    }
    dlclose(library);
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

static const char* back_end_for(const char* version) {
  // MPICH can also be built with the standard's binary interface, whose handles differ.
  Dl_info home;
  if (dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &home) != 0 && strstr(home.dli_fname, "mpi_abi")) {
    return NULL;
  }
  const bool is_mpich =
      strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
  return is_mpich ? "libcopse-mpich.so" : NULL;
}

// The MPI has not started, but its launcher has told each process its rank.
static bool speaks_for_job(void) {
  static const char* const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; ++i) {
    const char* const rank = getenv(variables[i]);
    if (rank != NULL) return strcmp(rank, "0") == 0;
  }
  return true;
}

static void* open_beside_preload(const char* name) {
  static const char landmark = 0;
  Dl_info self;
  const char* const slash = dladdr(&landmark, &self) != 0 ? strrchr(self.dli_fname, '/') : NULL;
  if (slash == NULL) return dlopen(name, RTLD_NOW | RTLD_LOCAL);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/%s", (int)(slash - self.dli_fname), self.dli_fname, name);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void* open_back_end(void) {
  // The back end reads the settings, and knows the other ways to write this.
  const char* const disabled = getenv("COPSE_DISABLE");
  if (disabled != NULL && strcmp(disabled, "1") == 0) return NULL;

  char version[max_version_bytes] = "";
  read_version(version);
  const char* const name = back_end_for(version);
  void* const back_end = name != NULL ? open_beside_preload(name) : NULL;
  if (back_end == NULL && speaks_for_job()) {
    fprintf(stderr, "copse: no back end for this MPI (%s), so the program runs without copse\n",
            name != NULL ? dlerror() : version);
  }
  return back_end;
}

void copse_load(const char* const names[], void* targets[], int count) {
  expose_mpi();
  void* const back_end = open_back_end();
  __typeof__(&copse_interpose) const interpose = back_end != NULL
                                                     ? __extension__(__typeof__(&copse_interpose))
                                                           dlsym(back_end, "copse_interpose")
                                                     : NULL;
  for (int i = 0; i < count; ++i) {
    void* const next = dlsym(RTLD_NEXT, names[i]);
    targets[i] = interpose != NULL && next != NULL ? interpose(names[i], next) : next;
  }
}
