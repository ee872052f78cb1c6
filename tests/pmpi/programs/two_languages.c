// Makes each call from C on one rank, and from Fortran on the other. It loads half.F90, and so the
// MPI's Fortran library, privately and after MPI_Init, as Python would.
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>

static void* half;

static void* find(const char* name) {
  void* const found = half != NULL ? dlsym(half, name) : NULL;
  if (found == NULL) abort();
  return found;
}

static void sum(int is_in_fortran, int* value) {
  if (is_in_fortran) {
    (__extension__(void (*)(int*)) find("sum_in_fortran"))(value);
  } else {
    MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD);
  }
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow a request through Fortran

// It waits in the other language.
static void start_and_wait(int starts_in_fortran, int* value) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Fint number = 0;
  if (starts_in_fortran) {
    (__extension__(void (*)(int*, MPI_Fint*)) find("start_in_fortran"))(value, &number);
    request = MPI_Request_f2c(number);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &request);
    number = MPI_Request_c2f(request);
    (__extension__(void (*)(MPI_Fint*)) find("wait_in_fortran"))(&number);
    request = MPI_Request_f2c(number);
  }
  if (request != MPI_REQUEST_NULL) abort();
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  half = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  int value = 1 + rank;
  sum(rank == 0, &value);
  start_and_wait(rank == 0, &value);
  start_and_wait(rank == 1, &value);
  MPI_Finalize();
  return value == 12 ? 0 : 1;
}
