// The MPI_ symbols that LD_PRELOAD puts in front of the MPI's. They do not know which MPI that is,
// nor its types: every argument is an integer or a pointer, and is passed on as one word.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmpi/entry_list.h"
#include "pmpi/preload/loader.h"

// The first call, and no earlier moment, is when the program must have loaded its MPI. Each symbol
// is looked up at its own first call, because Fortran's library may be loaded later still.
__attribute__((cold, noinline)) static void* first_target(_Atomic(void*)* known, const char* name) {
  static pthread_once_t loading = PTHREAD_ONCE_INIT;
  pthread_once(&loading, copse_load);
  void* const found = copse_find(name);
  if (found == NULL) {
    fprintf(stderr, "copse: the program calls %s, but no library of its has that\n", name);
    abort();
  }
  atomic_store_explicit(known, found, memory_order_release);
  return found;
}

// `known` is released once the back end is ready for the call, and callers acquire it.
static inline void* target(_Atomic(void*)* known, const char* name) {
  void* const found = atomic_load_explicit(known, memory_order_acquire);
  return found != NULL ? found : first_target(known, name);
}

#define WORDS_1(each) each(a)
#define WORDS_2(each) WORDS_1(each), each(b)
#define WORDS_3(each) WORDS_2(each), each(c)
#define WORDS_4(each) WORDS_3(each), each(d)
#define WORDS_5(each) WORDS_4(each), each(e)
#define WORDS_6(each) WORDS_5(each), each(f)
#define WORDS_7(each) WORDS_6(each), each(g)
#define WORDS_8(each) WORDS_7(each), each(h)
#define WORDS_9(each) WORDS_8(each), each(i)
#define AND_NOTHING(each)
#define AND_REQUEST(each) , each(request)
#define AND_INFO_AND_REQUEST(each) , each(info), each(request)
#define DECLARE(word) uintptr_t word
#define PASS(word) word

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define FORWARD(name, arity, further, ...)                                                         \
  __attribute__((visibility("default"))) int name(WORDS_##arity(DECLARE) AND_##further(DECLARE)) { \
    static _Atomic(void*) known;                                                                   \
    return (__extension__(__typeof__(&name)) target(&known, #name))(WORDS_##arity(PASS)            \
                                                                        AND_##further(PASS));      \
  }
// NOLINTEND(bugprone-macro-parentheses)
COPSE_ENTRY_POINTS(FORWARD)
