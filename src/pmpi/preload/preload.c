// The MPI_ symbols that LD_PRELOAD puts in front of the MPI's. They do not know which MPI that is,
// nor its types, and pass each argument on as one word.
#include "pmpi/preload/preload.h"

#include <pthread.h>
#include <stdatomic.h>

#include "pmpi/functions.h"
#include "pmpi/preload/loader.h"
#include "pmpi/preload/words.h"

// The first call, and no earlier moment, is when the program must have loaded its MPI.
__attribute__((cold, noinline)) static void* find_target(_Atomic(void*)* known, const char* name) {
  static pthread_once_t loading = PTHREAD_ONCE_INIT;
  pthread_once(&loading, copse_load);
  void* const found = copse_find(name);
  atomic_store_explicit(known, found, memory_order_release);
  return found;
}

// An entry point is one jump, at first to a function that finds the target. `target_` is released
// once the back end is ready for the call, and callers acquire it.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define CALL(address, name, ...) \
  (__extension__(__typeof__(&name)) address)(WORDS(PASS, __VA_ARGS__))
#define FORWARD(name, types, role, handler, ...)                                                \
  static int first_##name(WORDS(DECLARE, __VA_ARGS__));                                         \
  static _Atomic(void*) target_##name = __extension__(void*) first_##name;                      \
  int name(WORDS(DECLARE, __VA_ARGS__)) {                                                       \
    return CALL(atomic_load_explicit(&target_##name, memory_order_acquire), name, __VA_ARGS__); \
  }                                                                                             \
  static int first_##name(WORDS(DECLARE, __VA_ARGS__)) {                                        \
    return CALL(find_target(&target_##name, #name), name, __VA_ARGS__);                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
COPSE_FUNCTIONS(FORWARD)
