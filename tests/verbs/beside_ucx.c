// An MPI program that depends on UCX's memory hooks, and sends from memory that is hard to
// register. It fails if a hook has gone deaf or a result is wrong. Rank 0 says whether libfabric is
// loaded.
//
//   beside_ucx [start-libfabric]
#include <dlfcn.h>
#include <mpi.h>
#include <rdma/fabric.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucm/api/ucm.h>

enum { unmappings = 5, page_bytes = 4096 };

static void* volatile watched;
static volatile int heard;

static void require(bool condition, const char* failure) {
  if (condition) return;
  fprintf(stderr, "beside_ucx: %s\n", failure);
  exit(1);
}

static unsigned char* map(size_t bytes) {
  void* const memory =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "cannot map memory");
  return memory;
}

static void on_unmapped(ucm_event_type_t type, ucm_event_t* event, void* unused) {
  (void)unused;
  if (type == UCM_EVENT_VM_UNMAPPED && event->vm_unmapped.address == watched) ++heard;
}

static void check_hooks(const char* when) {
  heard = 0;
  for (int i = 0; i < unmappings; ++i) {
    watched = map(page_bytes);
    munmap(watched, page_bytes);
    watched = NULL;
  }
  if (heard == unmappings) return;
  fprintf(stderr, "beside_ucx: %s, UCX heard %d of %d munmap calls\n", when, heard, unmappings);
  exit(1);
}

// As an MPI does that looks at the providers and then takes UCX. Soft-RoCE has no room for the
// queues that libfabric would size by default.
static void start_libfabric(void) {
  void* const library = dlopen("libfabric.so.1", RTLD_NOW);
  require(library != NULL, "cannot load libfabric");
  __typeof__(&fi_getinfo) getinfo = NULL;
  *(void**)&getinfo = dlsym(library, "fi_getinfo");
  struct fi_info* providers = NULL;
  setenv("FI_UNIVERSE_SIZE", "16", 1);
  require(getinfo(FI_VERSION(1, 17), NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &providers) == 0,
          "cannot start libfabric");
  unsetenv("FI_UNIVERSE_SIZE");
}

// The blocks are mapped anew for each call, mostly at the addresses of the last, so a stale
// registration would deliver the wrong letter.
static void scatter_from_read_only_memory(size_t block_bytes, int letter, int rank, int ranks) {
  unsigned char* const blocks = map(ranks * block_bytes);
  unsigned char* const own = map(block_bytes);
  for (int to = 0; rank == 0 && to < ranks; ++to) {
    memset(blocks + (to * block_bytes), letter + to, block_bytes);
  }
  require(mprotect(blocks, ranks * block_bytes, PROT_READ) == 0, "cannot protect memory");
  MPI_Scatter(blocks, (int)block_bytes, MPI_BYTE, own, (int)block_bytes, MPI_BYTE, 0,
              MPI_COMM_WORLD);
  require(own[0] == letter + rank, "a scatter gave wrong data");
  require(memcmp(own, own + 1, block_bytes - 1) == 0, "a scatter gave uneven data");
  munmap(own, block_bytes);
  munmap(blocks, ranks * block_bytes);
}

int main(int argc, char** argv) {
  require(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmapped, NULL) == UCS_OK,
          "cannot set UCX's hooks");
  if (argc > 1 && strcmp(argv[1], "start-libfabric") == 0) start_libfabric();
  MPI_Init(&argc, &argv);
  check_hooks("after MPI_Init");

  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const size_t block_bytes[] = {8, 100000, 1000000, 1000000};
  for (int i = 0; i < 4; ++i) scatter_from_read_only_memory(block_bytes[i], 'a' + i, rank, ranks);

  const int has_libfabric = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL;
  int with_libfabric = 0;
  MPI_Allreduce(&has_libfabric, &with_libfabric, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%d of %d ranks have loaded libfabric\n", with_libfabric, ranks);
  MPI_Finalize();
  check_hooks("after MPI_Finalize");
  return 0;
}
