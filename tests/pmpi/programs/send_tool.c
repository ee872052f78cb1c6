// A PMPI tool that takes only calls without which copse can still run collectives.
#include <mpi.h>

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Free_mem(void* base) { return PMPI_Free_mem(base); }
