#include "pmpi/preload/stand_ins.h"

#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmpi/entry_list.h"
#include "pmpi/preload/loader.h"
#include "pmpi/preload/words.h"

// The few constants that differ between the two binary interfaces follow from this.
static atomic_bool on_open_mpi;

static int other_error(void) { return on_open_mpi ? 16 : 15; }

static int refuse(void) { return other_error(); }

// One of the MPI's queries about a communicator. `more` is for those that give several answers.
static int ask(const char* name, uintptr_t comm, int* more) {
  int answer = 0;
  int unused = 0;
  (__extension__(int (*)(uintptr_t, int*, int*, int*)) dlsym(RTLD_DEFAULT, name))(comm, &answer,
                                                                                  more, &unused);
  return answer;
}

static int count_neighbors(uintptr_t comm, bool are_destinations) {
  const int grid = on_open_mpi ? 1 : 2;
  const int graph = 3 - grid;
  const int kind = ask("PMPI_Topo_test", comm, NULL);
  int degree = 0;
  if (kind == grid) return 2 * ask("PMPI_Cartdim_get", comm, NULL);
  if (kind == graph) {
    (__extension__(int (*)(uintptr_t, int, int*))
         dlsym(RTLD_DEFAULT, "PMPI_Graph_neighbors_count"))(comm, ask("PMPI_Comm_rank", comm, NULL),
                                                            &degree);
  } else if (kind == 3) {
    const int sources = ask("PMPI_Dist_graph_neighbors_count", comm, &degree);
    if (!are_destinations) degree = sources;
  }
  return degree;
}

// Of the array at `position` among a collective's arguments. Those for sending come first.
static int array_length(const char* name, int position, uintptr_t comm) {
  if (strstr(name, "eighbor_") != NULL) return count_neighbors(comm, position < 3);
  const bool is_remote =
      strstr(name, "educe_") == NULL && ask("PMPI_Comm_test_inter", comm, NULL) != 0;
  return ask(is_remote ? "PMPI_Comm_remote_size" : "PMPI_Comm_size", comm, NULL);
}

// An array of ours has its length in front.
static int compare_arrays(const void* left, const void* right) {
  const int length = *(const int*)left;
  const int other = *(const int*)right;
  return length != other ? length - other : memcmp(left, right, (length + 1) * sizeof length);
}

// The MPI may read an array until a request completes, so those stay, but equal ones only once.
static int* keep(int* array) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static void* kept = NULL;
  pthread_mutex_lock(&mutex);
  int* const* const entry = (int* const*)tsearch(array, &kept, compare_arrays);
  int* const equal = entry != NULL ? *entry : array;
  pthread_mutex_unlock(&mutex);
  if (equal != array) free(array);
  return equal;
}

static bool fits_int(int64_t number) { return number >= INT_MIN && number <= INT_MAX; }

// Null if there is no memory, or if a number does not fit.
static int* narrowed(const int64_t* wide, int length) {
  int* const array = malloc((length + 1) * sizeof(int));
  for (int i = 0; array != NULL && i < length; ++i) {
    if (!fits_int(wide[i])) {
      free(array);
      return NULL;
    }
    array[i + 1] = (int)wide[i];
  }
  if (array != NULL) array[0] = length;
  return array;
}

enum { max_words = 11 };

// A large-count function, and the ordinary one that serves in its place.
struct Narrowing {
  const char* name;
  const char* counts;
  int comm_position;
  bool blocks;
  _Atomic(void*) ordinary;
};

// Whether the MPI ignores that count or array, which may then hold anything.
static bool is_ignored(const struct Narrowing* call, const uintptr_t words[], int position) {
  if (strlen(call->counts) <= 3) return false;  // both buffers have the one count
  const bool is_for_sending = position < 3;
  const int receive_position = call->counts[2] == 'A' ? 4 : 3;
  const uintptr_t buffer = words[is_for_sending ? 0 : receive_position];
  const uintptr_t in_place = on_open_mpi ? 1 : UINTPTR_MAX;
  if (buffer == in_place) return true;

  const bool scatters = strstr(call->name, "catter") != NULL;
  const bool gathers =
      strstr(call->name, "ather") != NULL && strstr(call->name, "llgather") == NULL;
  if (!scatters && !gathers) return false;
  const uintptr_t comm = words[call->comm_position];
  const int root = (int)words[call->comm_position - 1];
  const bool is_roots = is_for_sending == scatters;
  if (ask("PMPI_Comm_test_inter", comm, NULL) == 0)
    return is_roots && root != ask("PMPI_Comm_rank", comm, NULL);
  const int mpi_root = on_open_mpi ? -4 : -3;
  return is_roots ? root != mpi_root : root < 0;
}

// Replaces the arrays among `words`, and notes in `owned` those that are to be freed.
static bool narrow_arguments(const struct Narrowing* call, uintptr_t words[], int* owned[]) {
  for (int i = 0; call->counts[i] != '\0'; ++i) {
    if (call->counts[i] == '.' || is_ignored(call, words, i)) continue;
    if (call->counts[i] == 'c' && !fits_int((int64_t)words[i])) return false;
    if (call->counts[i] != 'A' || words[i] == 0) continue;
    const int64_t* const wide = (const int64_t*)words[i];  // NOLINT(performance-no-int-to-ptr)
    int* const array = narrowed(wide, array_length(call->name, i, words[call->comm_position]));
    if (array == NULL) return false;
    if (call->blocks) owned[i] = array;
    words[i] = (uintptr_t)((call->blocks ? array : keep(array)) + 1);
  }
  return true;
}

// A function ignores words beyond its own parameters.
static int call_ordinary(struct Narrowing* call, uintptr_t words[max_words]) {
  if (call->ordinary == NULL) call->ordinary = copse_next(call->name);
  void* const address = call->ordinary;
  int (*const ordinary)(WORDS_9(DECLARE) AND_INFO_AND_REQUEST(DECLARE)) =
      __extension__(__typeof__(ordinary)) address;
  int* owned[max_words] = {NULL};
  int code = other_error();
  if (ordinary != NULL && narrow_arguments(call, words, owned)) {
    code = ordinary(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7],
                    words[8], words[9], words[10]);
  } else {
    fprintf(stderr, "copse: this MPI has no %s_c, and cannot run the call as %s\n", call->name,
            call->name);
  }
  for (int i = 0; i < max_words; ++i) free(owned[i]);
  return code;
}

// clang-format off
#define FORMS(X, Name, Iname, arity, op, signature, counts) \
  X(MPI_##Name, arity, NOTHING, counts, true)               \
  X(MPI_##Iname, arity, REQUEST, counts, false)             \
  X(MPI_##Name##_init, arity, INFO_AND_REQUEST, counts, false)

#define DEFINE(name, arity, further, counts, blocks)                                                   \
  static int narrow_##name(WORDS_##arity(DECLARE) AND_##further(DECLARE)) {                            \
    static struct Narrowing call = {#name, counts, (arity) - 1, blocks, NULL};                         \
    return call_ordinary(&call, (uintptr_t[max_words]){WORDS_##arity(PASS) AND_##further(PASS)});      \
  }
COPSE_COUNTED_COLLECTIVES(FORMS, DEFINE)

#define ROW(name, ...) {#name "_c", __extension__(void*) narrow_##name},
static const struct {
  const char* name;
  void* function;
} narrowings[] = {COPSE_COUNTED_COLLECTIVES(FORMS, ROW)};
// clang-format on

void* copse_stand_in(const char* name, bool is_open_mpi) {
  on_open_mpi = is_open_mpi;
  for (size_t i = 0; i < sizeof narrowings / sizeof *narrowings; ++i) {
    if (strcmp(narrowings[i].name, name) == 0) return narrowings[i].function;
  }
  fprintf(stderr, "copse: the program calls %s, which its MPI does not have\n", name);
  return __extension__(void*) refuse;
}
