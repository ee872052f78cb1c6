// A PMPI tool that takes only a call which copse would merely time.
#include <mpi.h>

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}
