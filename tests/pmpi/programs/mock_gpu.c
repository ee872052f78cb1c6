// A CUDA driver with MOCK_GPUS devices. Preloaded, it also makes the MPI say that it supports CUDA.
#include <stdlib.h>

// NOLINTBEGIN(misc-use-internal-linkage): copse looks these up by name
int MPIX_Query_cuda_support(void) { return 1; }

int cuInit(unsigned flags) { return flags == 0 ? 0 : 1; }

int cuDeviceGetCount(int* count) {
  const char* const given = getenv("MOCK_GPUS");
  *count = given != NULL ? (int)strtol(given, NULL, 10) : 0;
  return 0;
}
// NOLINTEND(misc-use-internal-linkage)
