// Prints who offers each of copse's entry points: to a weak symbol, as mpi4py asks, and to dlsym.
// It asks from a constructor, which is the earliest that a library can.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "pmpi/functions.h"

#define DECLARE(name, ...) __attribute__((weak)) void name(void);
COPSE_FUNCTIONS(DECLARE)

static const char* owner_of(const void* function) {
  Dl_info home;
  if (function == NULL || dladdr(function, &home) == 0) return "nobody";
  return strstr(home.dli_fname, "libcopse-preload") != NULL ? "copse" : "library";
}

static void print_owners(const char* name, const void* weak) {
  dlerror();
  const void* const found = dlsym(RTLD_DEFAULT, name);
  const char* const error = dlerror();
  printf("%s %s %s\n", name, owner_of(weak), error != NULL ? "error" : owner_of(found));
}

#define PRINT(name, ...) print_owners(#name, __extension__(const void*)(name));
__attribute__((constructor)) static void probe(void) { COPSE_FUNCTIONS(PRINT) }

int main(void) { return 0; }
