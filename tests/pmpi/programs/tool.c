// A PMPI tool. With TOOL_SPOILS set, it also stands for an MPI that gets sums wrong on rank 1.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int allreduces = 0;

#ifdef TAKES_INIT
int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }
#endif

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  ++allreduces;
  const int code = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  if (getenv("TOOL_SPOILS") == NULL || rank != 1) return code;
  if (datatype == MPI_INT) ((int*)recvbuf)[count - 1] += 1;
  if (datatype == MPI_DOUBLE) ((double*)recvbuf)[count - 1] *= 1 + 1e-12;
  return code;
}

int MPI_Finalize(void) {
  printf("the tool saw %d\n", allreduces);
  return PMPI_Finalize();
}
