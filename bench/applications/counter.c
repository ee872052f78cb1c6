// Preloaded into a job without copse, this counts the collective calls that the program makes, in
// any language and on any MPI. Each process appends its count to the file that COUNT_FILE names.
// It shares no code with copse, whose profile it checks.
#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_long calls;

// The MPI makes collective calls of its own, as for its file I/O.
static void count_unless_from_mpi(void* caller) {
  struct dl_find_object found;
  const char* const path = _dl_find_object(caller, &found) == 0 ? found.dlfo_link_map->l_name : "";
  if (!strstr(path, "/libmpi.so") && !strstr(path, "/libmpich.so") && !strstr(path, "mca_"))
    ++calls;
}

// Python loads its MPI privately.
static void* find_in_mpi(const char* name) {
  void* const next = dlsym(RTLD_NEXT, name);
  return next != NULL ? next : dlsym(dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD), name);
}

__attribute__((destructor)) static void report(void) {
  const char* const path = getenv("COUNT_FILE");
  FILE* const file = path != NULL ? fopen(path, "a") : NULL;
  if (file == NULL) return;
  fprintf(file, "%ld\n", atomic_load(&calls));
  fclose(file);
}

// No collective has more than 11 arguments, and each is an integer or a pointer.
typedef uintptr_t Word;
#define PARAMETERS \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k

// NOLINTBEGIN(bugprone-macro-parentheses,misc-use-internal-linkage): `symbol` is being exported
#define WRAP(symbol, name)                                                               \
  int symbol(PARAMETERS) {                                                               \
    static int (*real)(PARAMETERS);                                                      \
    if (real == NULL) real = __extension__(__typeof__(real)) find_in_mpi("PMPI_" #name); \
    count_unless_from_mpi(__builtin_return_address(0));                                  \
    return real(a, b, c, d, e, f, g, h, i, j, k);                                        \
  }
#define BOTH_NAMES(name) WRAP(MPI_##name, name) WRAP(PMPI_##name, name)
#define BOTH_WIDTHS(name) BOTH_NAMES(name) BOTH_NAMES(name##_c)
#define BOTH_FORMS(blocking, nonblocking) BOTH_WIDTHS(blocking) BOTH_WIDTHS(nonblocking)

BOTH_FORMS(Barrier, Ibarrier)
BOTH_FORMS(Bcast, Ibcast)
BOTH_FORMS(Scatter, Iscatter)
BOTH_FORMS(Scatterv, Iscatterv)
BOTH_FORMS(Gather, Igather)
BOTH_FORMS(Gatherv, Igatherv)
BOTH_FORMS(Allgather, Iallgather)
BOTH_FORMS(Allgatherv, Iallgatherv)
BOTH_FORMS(Alltoall, Ialltoall)
BOTH_FORMS(Alltoallv, Ialltoallv)
BOTH_FORMS(Alltoallw, Ialltoallw)
BOTH_FORMS(Reduce, Ireduce)
BOTH_FORMS(Allreduce, Iallreduce)
BOTH_FORMS(Reduce_scatter, Ireduce_scatter)
BOTH_FORMS(Reduce_scatter_block, Ireduce_scatter_block)
BOTH_FORMS(Scan, Iscan)
BOTH_FORMS(Exscan, Iexscan)
BOTH_FORMS(Neighbor_allgather, Ineighbor_allgather)
BOTH_FORMS(Neighbor_allgatherv, Ineighbor_allgatherv)
BOTH_FORMS(Neighbor_alltoall, Ineighbor_alltoall)
BOTH_FORMS(Neighbor_alltoallv, Ineighbor_alltoallv)
BOTH_FORMS(Neighbor_alltoallw, Ineighbor_alltoallw)
// NOLINTEND(bugprone-macro-parentheses,misc-use-internal-linkage)
