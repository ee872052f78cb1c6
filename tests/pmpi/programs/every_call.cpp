// On 3 ranks, calls each collective 3 times blocking, twice nonblocking, and starts it 4 times.
// Equal blocks have 5 ints. Rank r's uneven block has r + 1, and a ring's neighbours get 2 each.
#include <array>

#include "support/mpi4.hpp"

namespace {

void in_all_forms(auto blocking, auto nonblocking, auto persistent, auto... arguments) {
  for (int i = 0; i < 3; ++i) blocking(arguments...);
  MPI_Request request = MPI_REQUEST_NULL;
  for (int i = 0; i < 2; ++i) {
    nonblocking(arguments..., &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  if (!copse::test::has_mpi4()) return;
  persistent(arguments..., MPI_INFO_NULL, &request);
  for (int i = 0; i < 4; ++i) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
}

}  // namespace

#define CALL(Name, name, ...) in_all_forms(MPI_##Name, MPI_I##name, MPI_##Name##_init, __VA_ARGS__)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const auto world = MPI_COMM_WORLD;
  int rank = 0;
  MPI_Comm_rank(world, &rank);
  const std::array<int, 16> input{};
  std::array<int, 16> output{};
  const int* const in = input.data();
  int* const out = output.data();
  const int own = rank + 1;
  const std::array uneven{1, 2, 3};
  const std::array owns{own, own, own};
  const std::array twos{2, 2};
  const std::array places{0, 4, 8};
  const std::array byte_places{0, 16, 32};
  const std::array<MPI_Aint, 2> addresses{0, 16};
  const std::array<MPI_Datatype, 3> ints{MPI_INT, MPI_INT, MPI_INT};
  const int* const at = places.data();

  CALL(Barrier, barrier, world);
  CALL(Bcast, bcast, out, 5, MPI_INT, 1, world);
  CALL(Scatter, scatter, in, 5, MPI_INT, out, 5, MPI_INT, 1, world);
  CALL(Scatterv, scatterv, in, uneven.data(), at, MPI_INT, out, own, MPI_INT, 1, world);
  CALL(Gather, gather, in, 5, MPI_INT, out, 5, MPI_INT, 1, world);
  CALL(Gatherv, gatherv, in, own, MPI_INT, out, uneven.data(), at, MPI_INT, 1, world);
  CALL(Allgather, allgather, in, 5, MPI_INT, out, 5, MPI_INT, world);
  CALL(Allgatherv, allgatherv, in, own, MPI_INT, out, uneven.data(), at, MPI_INT, world);
  CALL(Alltoall, alltoall, in, 5, MPI_INT, out, 5, MPI_INT, world);
  CALL(Alltoallv, alltoallv, in, owns.data(), at, MPI_INT, out, uneven.data(), at, MPI_INT, world);
  CALL(Alltoallw, alltoallw, in, owns.data(), byte_places.data(), ints.data(), out, uneven.data(),
       byte_places.data(), ints.data(), world);
  CALL(Reduce, reduce, in, out, 5, MPI_INT, MPI_SUM, 1, world);
  CALL(Allreduce, allreduce, in, out, 5, MPI_INT, MPI_SUM, world);
  CALL(Reduce_scatter, reduce_scatter, in, out, uneven.data(), MPI_INT, MPI_SUM, world);
  CALL(Reduce_scatter_block, reduce_scatter_block, in, out, 5, MPI_INT, MPI_SUM, world);
  CALL(Scan, scan, in, out, 5, MPI_INT, MPI_SUM, world);
  CALL(Exscan, exscan, in, out, 5, MPI_INT, MPI_SUM, world);

  MPI_Comm ring = MPI_COMM_NULL;
  const int length = 3;
  const int is_periodic = 1;
  MPI_Cart_create(world, 1, &length, &is_periodic, 0, &ring);
  const int* const two = twos.data();
  CALL(Neighbor_allgather, neighbor_allgather, in, 2, MPI_INT, out, 2, MPI_INT, ring);
  CALL(Neighbor_allgatherv, neighbor_allgatherv, in, 2, MPI_INT, out, two, at, MPI_INT, ring);
  CALL(Neighbor_alltoall, neighbor_alltoall, in, 2, MPI_INT, out, 2, MPI_INT, ring);
  CALL(Neighbor_alltoallv, neighbor_alltoallv, in, two, at, MPI_INT, out, two, at, MPI_INT, ring);
  CALL(Neighbor_alltoallw, neighbor_alltoallw, in, two, addresses.data(), ints.data(), out, two,
       addresses.data(), ints.data(), ring);
  MPI_Comm_free(&ring);
  return MPI_Finalize();
}
