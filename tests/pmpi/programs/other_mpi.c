// An MPI of one rank that copse has never heard of, with just enough for one_sum.c.
#include <mpi.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

int PMPI_Init(int* argc, char*** argv) { return MPI_SUCCESS; }
int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }
int MPI_Finalize(void) { return MPI_SUCCESS; }

int PMPI_Get_library_version(char* version, int* resultlen) {
  *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Other MPI 1.0, of one rank");
  return MPI_SUCCESS;
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  *(int*)recvbuf = *(const int*)sendbuf;
  return MPI_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)
