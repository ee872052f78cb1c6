// What `copse tune` becomes. It loads the user's MPI first, so that the MPI gets its own libraries
// and not copse's, and then hands over to the matching back end.
//
//   copse-tuner LIBRARY:LIBRARY... ARGUMENT...
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "pmpi/exports.h"
#include "pmpi/preload/loader.h"

static bool load_first_of(char* libraries) {
  for (const char* name = strsep(&libraries, ":"); name != NULL; name = strsep(&libraries, ":")) {
    if (dlopen(name, RTLD_LAZY | RTLD_GLOBAL) != NULL) return true;
  }
  return false;
}

static int give_up(const char* what, const char* cause) {
  if (copse_speaks_for_job()) fprintf(stderr, "copse: cannot tune: %s: %s\n", what, cause);
  return 1;
}

int main(int argc, char** argv) {
  if (argc < 2) return give_up(argv[0], "it is a part of `copse tune`");
  if (!load_first_of(argv[1])) return give_up("name the MPI's library with --mpi", dlerror());
  if (copse_is_disabled()) return give_up("COPSE_DISABLE is set", "unset it");
  void* const back_end = copse_open_back_end();
  if (back_end == NULL) return give_up("name another MPI's library with --mpi", "no back end");
  return (__extension__(__typeof__(&copse_tune)) dlsym(back_end, "copse_tune"))(argc - 2, argv + 2);
}
