// Collectives whose buffers are on a GPU on rank 1, and in host memory on rank 0.
#include <mpi.h>

#include <cstdio>

#include "halo/trial.hpp"

int main(int argc, char** argv) try {
  using copse::test::MemoryKind;
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  constexpr int count = 100'000;
  copse::test::Field<int> field(count, rank == 1 ? MemoryKind::gpu : MemoryKind::ordinary);
  field.assign(std::vector(count, rank + 1));
  void* const values = copse::datav::displace(field.memory().base(), 0);

  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Scan(MPI_IN_PLACE, values, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(values, 1, every_other, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&every_other);

  const std::vector<int> found = field.values();
  std::printf("rank %d: %d %d %d, and %td of 3\n", rank, found[0], found[1], found[2],
              std::ranges::count(found, 3));
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
