// Preloaded, it makes a machine with a GPU: the device file MOCK_DEVICE exists, and no other GPU's
// does. With MOCK_CUDA_AWARE the MPI says that it supports CUDA. It is also a CUDA driver, which
// nobody may start.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN(misc-use-internal-linkage): copse looks these up by name
int MPIX_Query_cuda_support(void) { return getenv("MOCK_CUDA_AWARE") != NULL; }

int cuInit(unsigned flags) {
  (void)flags;
  abort();
}
// NOLINTEND(misc-use-internal-linkage)

int access(const char* name, int type) {
  const char* const device = getenv("MOCK_DEVICE");
  if (device != NULL && strcmp(name, device) == 0) return 0;
  const int is_gpu = strcmp(name, "/dev/nvidiactl") == 0 || strcmp(name, "/dev/kfd") == 0;
  return faccessat(AT_FDCWD, is_gpu ? "" : name, type, 0);
}
