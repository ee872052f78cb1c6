// Every collective on doubles, in every form.
#include <array>
#include <vector>

#include "timer.hpp"

#define BLOCKING(label, name, ...) \
  timer.time(label, blocks.bytes, [&](Side side) { CALL(name, __VA_ARGS__); })

#define ALL_FORMS(label, name, nonblocking_name, ...)                                       \
  BLOCKING(label, name, __VA_ARGS__);                                                       \
  timer.time_nonblocking("i" label, blocks.bytes, [&](Side side, MPI_Request* request) {    \
    CALL(nonblocking_name, __VA_ARGS__, request);                                           \
  });                                                                                       \
  timer.time_persistent(label "_init", blocks.bytes, [&](Side side, MPI_Request* request) { \
    CALL(name##_init, __VA_ARGS__, MPI_INFO_NULL, request);                                 \
  })

namespace cells {
namespace {

// Equal blocks, one after another, in the terms of the v and w forms.
struct Blocks {
  Blocks(int block_bytes, int blocks)
      : bytes(block_bytes), counts(blocks, count), types(blocks, MPI_DOUBLE) {
    for (int i = 0; i < blocks; ++i) {
      starts.push_back(i * count);
      offsets.push_back(i * bytes);
    }
    addresses.assign(offsets.begin(), offsets.end());
  }

  int bytes;
  int count = bytes / static_cast<int>(sizeof(double));
  std::vector<int> counts;
  std::vector<MPI_Datatype> types;
  std::vector<int> starts;
  std::vector<int> offsets;
  std::vector<MPI_Aint> addresses;
};

// NOLINTBEGIN(readability-function-cognitive-complexity): the macros have a branch each

void time_in_all_forms(Timer& timer, const Blocks& blocks) {
  const double* const in = timer.in();
  double* const out = timer.out();
  const int n = blocks.count;
  const int* const counts = blocks.counts.data();
  const int* const starts = blocks.starts.data();
  const int* const offsets = blocks.offsets.data();
  const MPI_Datatype* const types = blocks.types.data();
  MPI_Datatype real = MPI_DOUBLE;
  MPI_Comm world = MPI_COMM_WORLD;
  // clang-format off
  ALL_FORMS("bcast", Bcast, Ibcast, out, n, real, 0, world);
  ALL_FORMS("reduce", Reduce, Ireduce, in, out, n, real, MPI_SUM, 0, world);
  ALL_FORMS("allreduce", Allreduce, Iallreduce, in, out, n, real, MPI_SUM, world);
  ALL_FORMS("gather", Gather, Igather, in, n, real, out, n, real, 0, world);
  ALL_FORMS("scatter", Scatter, Iscatter, in, n, real, out, n, real, 0, world);
  ALL_FORMS("allgather", Allgather, Iallgather, in, n, real, out, n, real, world);
  ALL_FORMS("alltoall", Alltoall, Ialltoall, in, n, real, out, n, real, world);
  ALL_FORMS("gatherv", Gatherv, Igatherv, in, n, real, out, counts, starts, real, 0, world);
  ALL_FORMS("scatterv", Scatterv, Iscatterv, in, counts, starts, real, out, n, real, 0, world);
  ALL_FORMS("allgatherv", Allgatherv, Iallgatherv, in, n, real, out, counts, starts, real, world);
  ALL_FORMS("alltoallv", Alltoallv, Ialltoallv, in, counts, starts, real, out, counts, starts, real, world);
  ALL_FORMS("alltoallw", Alltoallw, Ialltoallw, in, counts, offsets, types, out, counts, offsets, types, world);
  ALL_FORMS("reduce_scatter", Reduce_scatter, Ireduce_scatter, in, out, counts, real, MPI_SUM, world);
  ALL_FORMS("reduce_scatter_block", Reduce_scatter_block, Ireduce_scatter_block, in, out, n, real, MPI_SUM, world);
  ALL_FORMS("scan", Scan, Iscan, in, out, n, real, MPI_SUM, world);
  ALL_FORMS("exscan", Exscan, Iexscan, in, out, n, real, MPI_SUM, world);
  // clang-format on
}

// In `ring` each rank sends to the next. `grid` is periodic, and has all ranks on its first axis.
void time_among_neighbors(Timer& timer, const Blocks& blocks, MPI_Comm ring, MPI_Comm grid) {
  const double* const in = timer.in();
  double* const out = timer.out();
  const int n = blocks.count;
  const int* const counts = blocks.counts.data();
  const int* const starts = blocks.starts.data();
  const MPI_Aint* const addresses = blocks.addresses.data();
  const MPI_Datatype* const types = blocks.types.data();
  MPI_Datatype real = MPI_DOUBLE;
  // clang-format off
  ALL_FORMS("neighbor_allgather", Neighbor_allgather, Ineighbor_allgather, in, n, real, out, n, real, ring);
  ALL_FORMS("neighbor_alltoall", Neighbor_alltoall, Ineighbor_alltoall, in, n, real, out, n, real, ring);
  ALL_FORMS("neighbor_alltoallv", Neighbor_alltoallv, Ineighbor_alltoallv, in, counts, starts, real, out, counts, starts, real, ring);
  ALL_FORMS("neighbor_alltoallw", Neighbor_alltoallw, Ineighbor_alltoallw, in, counts, addresses, types, out, counts, addresses, types, ring);
  ALL_FORMS("neighbor_alltoall_on_grid", Neighbor_alltoall, Ineighbor_alltoall, in, n, real, out, n, real, grid);
  // clang-format on
}

void time_special_cases(Timer& timer, const Blocks& blocks) {
  const double* const in = timer.in();
  double* const out = timer.out();
  const int n = blocks.count;
  const int* const counts = blocks.counts.data();
  const int* const starts = blocks.starts.data();
  MPI_Datatype real = MPI_DOUBLE;
  MPI_Comm world = MPI_COMM_WORLD;
  const void* const in_unless_root = timer.rank() == 0 ? MPI_IN_PLACE : in;
  void* const out_unless_root = timer.rank() == 0 ? MPI_IN_PLACE : out;
  std::vector<int> own(timer.ranks());
  own[timer.rank()] = n;
  // clang-format off
  BLOCKING("allreduce in place", Allreduce, MPI_IN_PLACE, out, n, real, MPI_SUM, world);
  BLOCKING("reduce in place", Reduce, in_unless_root, out, n, real, MPI_SUM, 0, world);
  BLOCKING("allgather in place", Allgather, MPI_IN_PLACE, 0, real, out, n, real, world);
  BLOCKING("alltoall in place", Alltoall, MPI_IN_PLACE, 0, real, out, n, real, world);
  BLOCKING("alltoallv in place", Alltoallv, MPI_IN_PLACE, counts, starts, real, out, counts, starts, real, world);
  BLOCKING("scatter in place", Scatter, in, n, real, out_unless_root, n, real, 0, world);
  BLOCKING("gather in place", Gather, in_unless_root, n, real, out, n, real, 0, world);
  BLOCKING("scan in place", Scan, MPI_IN_PLACE, out, n, real, MPI_SUM, world);
  BLOCKING("reduce_scatter in place", Reduce_scatter, MPI_IN_PLACE, out, counts, real, MPI_SUM, world);
  BLOCKING("alltoallv to itself", Alltoallv, in, own.data(), starts, real, out, own.data(), starts, real, world);
  BLOCKING("allreduce alone", Allreduce, in, out, n, real, MPI_SUM, MPI_COMM_SELF);
  BLOCKING("bcast alone", Bcast, out, n, real, 0, MPI_COMM_SELF);
  // clang-format on
  timer.time("bcast there and back", blocks.bytes, [&](Side side) {
    for (const int root : {0, 1}) CALL(Bcast, out, n, real, root, world);
  });
}

// NOLINTEND(readability-function-cognitive-complexity)

}  // namespace

void time_collectives(Timer& timer) {
  {
    const Blocks blocks(0, 0);
    ALL_FORMS("barrier", Barrier, Ibarrier, MPI_COMM_WORLD);
  }
  const int source = timer.previous();
  const int destination = timer.next();
  const int weight = 1;
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &source, &weight, 1, &destination, &weight,
                                 MPI_INFO_NULL, 0, &ring);
  const std::array extents{timer.ranks(), 1, 1};
  const std::array periods{1, 1, 1};
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 3, extents.data(), periods.data(), 0, &grid);
  for (const int bytes : {8, 64, 512, 4 * kib, 16 * kib, 64 * kib, 256 * kib, mib, 4 * mib}) {
    const Blocks blocks(bytes, timer.ranks());
    time_in_all_forms(timer, blocks);
    time_among_neighbors(timer, blocks, ring, grid);
    time_special_cases(timer, blocks);
  }
  MPI_Comm_free(&ring);
  MPI_Comm_free(&grid);
}

}  // namespace cells
