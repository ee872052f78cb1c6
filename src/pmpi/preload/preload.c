// The MPI_ symbols that LD_PRELOAD puts in front of the MPI's. They do not know which MPI that is,
// nor its types: every argument is an integer or a pointer, and is passed on as one word.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmpi/entry_list.h"
#include "pmpi/preload/loader.h"

#define INDEX(name, arity, handler) index_of_##name,
enum { COPSE_ENTRY_POINTS(INDEX) entry_count };

#define NAME(name, arity, handler) "MPI_" #name,
static const char* const names[entry_count] = {COPSE_ENTRY_POINTS(NAME)};

// Each is released once the back end is ready for it, and callers acquire it.
static _Atomic(void*) targets[entry_count];

static void find_targets(void) {
  void* found[entry_count];
  copse_load(names, found, entry_count);
  for (int i = 0; i < entry_count; ++i) {
    atomic_store_explicit(&targets[i], found[i], memory_order_release);
  }
}

// The first call, and no earlier moment, is when the program must have loaded its MPI.
__attribute__((cold, noinline)) static void* first_target(int index) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_targets);
  void* const found = atomic_load_explicit(&targets[index], memory_order_acquire);
  if (found == NULL) {
    fprintf(stderr, "copse: the program calls %s, but no library of its has that\n", names[index]);
    abort();
  }
  return found;
}

static inline void* target(int index) {
  void* const found = atomic_load_explicit(&targets[index], memory_order_acquire);
  return found != NULL ? found : first_target(index);
}

#define WORDS_1(each) each(a)
#define WORDS_2(each) WORDS_1(each), each(b)
#define WORDS_3(each) WORDS_2(each), each(c)
#define WORDS_4(each) WORDS_3(each), each(d)
#define WORDS_5(each) WORDS_4(each), each(e)
#define WORDS_6(each) WORDS_5(each), each(f)
#define WORDS_7(each) WORDS_6(each), each(g)
#define WORDS_8(each) WORDS_7(each), each(h)
#define DECLARE(word) uintptr_t word
#define PASS(word) word

#define FORWARD(name, arity, handler)                                                             \
  __attribute__((visibility("default"))) int MPI_##name(WORDS_##arity(DECLARE)) {                 \
    return (__extension__(__typeof__(&MPI_##name)) target(index_of_##name))(WORDS_##arity(PASS)); \
  }
COPSE_ENTRY_POINTS(FORWARD)
