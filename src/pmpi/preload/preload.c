// The MPI_ symbols that LD_PRELOAD puts in front of the MPI's. They do not know which MPI that is,
// nor its types, and pass each argument on as one word.
#include "pmpi/preload/preload.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#include "pmpi/functions.h"
#include "pmpi/preload/loader.h"
#include "pmpi/preload/words.h"

// The first call, and no earlier moment, is when the program must have loaded its MPI.
__attribute__((cold, noinline)) static void* first_target(_Atomic(void*)* known, const char* name) {
  static pthread_once_t loading = PTHREAD_ONCE_INIT;
  pthread_once(&loading, copse_load);
  void* const found = copse_find(name);
  atomic_store_explicit(known, found, memory_order_release);
  return found;
}

// `known` is released once the back end is ready for the call, and callers acquire it.
static inline void* target(_Atomic(void*)* known, const char* name) {
  void* const found = atomic_load_explicit(known, memory_order_acquire);
  return found != NULL ? found : first_target(known, name);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define FORWARD(name, types, role, handler, ...)                                               \
  int name(WORDS(DECLARE, __VA_ARGS__)) {                                                      \
    static _Atomic(void*) known;                                                               \
    return (__extension__(__typeof__(&name)) target(&known, #name))(WORDS(PASS, __VA_ARGS__)); \
  }
// NOLINTEND(bugprone-macro-parentheses)
COPSE_FUNCTIONS(FORWARD)
