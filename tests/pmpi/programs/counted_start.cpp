// Prints how many collectives of the MPI's copse makes in MPI_Init, and the bytes that they bring
// to rank 0. It stands in front of the MPI for each kind that copse calls.
#include <dlfcn.h>

#include <iostream>
#include <numeric>

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

namespace {

long collectives = 0;
long bytes = 0;

int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

long bytes_of(long count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  return count * size;
}

// Returns the MPI's function of this name.
template <class Function>
Function* count(Function* /*own*/, const char* name, MPI_Comm comm, long brought_bytes) {
  if (size_of(comm) > 1) {
    ++collectives;
    bytes += brought_bytes;
  }
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the MPIs differ

int PMPI_Iallgather(const void* in, int in_count, MPI_Datatype in_type, void* out, int out_count,
                    MPI_Datatype out_type, MPI_Comm comm, MPI_Request* request) {
  return count(PMPI_Iallgather, __func__, comm, size_of(comm) * bytes_of(out_count, out_type))(
      in, in_count, in_type, out, out_count, out_type, comm, request);
}

int PMPI_Iallreduce(const void* in, void* out, int length, MPI_Datatype type, MPI_Op op,
                    MPI_Comm comm, MPI_Request* request) {
  return count(PMPI_Iallreduce, __func__, comm, bytes_of(length, type))(in, out, length, type, op,
                                                                        comm, request);
}

int PMPI_Allreduce(const void* in, void* out, int length, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm) {
  return count(PMPI_Allreduce, __func__, comm, bytes_of(length, type))(in, out, length, type, op,
                                                                       comm);
}

int PMPI_Alltoallw(const void* in, const int* in_counts, const int* in_offsets,
                   const MPI_Datatype* in_types, void* out, const int* out_counts,
                   const int* out_offsets, const MPI_Datatype* out_types, MPI_Comm comm) {
  const long length = std::accumulate(out_counts, out_counts + size_of(comm), 0L);
  return count(PMPI_Alltoallw, __func__, comm, bytes_of(length, out_types[0]))(
      in, in_counts, in_offsets, in_types, out, out_counts, out_offsets, out_types, comm);
}

int PMPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* made) {
  return count(PMPI_Comm_create, __func__, comm, 0)(comm, group, made);
}

int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  return count(PMPI_Comm_dup, __func__, comm, 0)(comm, made);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::cout << "collectives " << collectives << "\nbytes " << bytes << '\n';
  return MPI_Finalize();
}
