// Receives that have more room than is sent.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "pmpi/cases/handles.hpp"

namespace copse::test {
namespace {

// Blocks of `sent` ints go into places of `room`, each of which is `stride` ints from the next.
struct RoomyBlocks {
  RoomyBlocks(MPI_Comm its_comm, int its_sent, int its_room, int its_stride)
      : comm(its_comm),
        sent(its_sent),
        room(its_room),
        stride(its_stride),
        element(MPI_Type_create_resized, MPI_INT, 0, static_cast<MPI_Aint>(stride * sizeof(int))),
        type(stride == 1 ? MPI_INT : static_cast<MPI_Datatype>(element)) {
    for (int other = 0; other < size; ++other) {
      sent_starts.push_back(other * sent);
      room_starts.push_back(other * room);
    }
    std::iota(in.begin(), in.end(), first_value(rank, 0));
  }

  int first_value(int source, int block) const { return (source * size + block) * sent; }

  // Checks that `count` places hold what `first_of` says and nothing else, and clears them.
  void check(int count, auto first_of, bool keeps_spare_room = true) {
    std::vector<int> expected(out.size(), untouched);
    for (std::ptrdiff_t place = 0; place < count; ++place) {
      const int first = first_of(static_cast<int>(place));
      for (int i = 0; i < room; ++i) {
        const std::size_t at = (place * room + i) * stride;
        if (i < sent) expected[at] = first + i;
        if (i >= sent && !keeps_spare_room) expected[at] = out[at];
      }
    }
    CHECK((out == expected));
    std::ranges::fill(out, untouched);
  }

  void try_rooted(int root) {
    const auto gathered = [&](int source) { return first_value(source, 0); };
    const auto scattered = [&](int) { return first_value(root, rank); };
    MPI_Gather(in.data(), sent, MPI_INT, out.data(), room, type, root, comm);
    check(rank == root ? size : 0, gathered);
    MPI_Gatherv(in.data(), sent, MPI_INT, out.data(), rooms.data(), room_starts.data(), type, root,
                comm);
    check(rank == root ? size : 0, gathered);
    MPI_Scatter(in.data(), sent, MPI_INT, out.data(), room, type, root, comm);
    check(1, scattered);
    MPI_Scatterv(in.data(), sents.data(), sent_starts.data(), MPI_INT, out.data(), room, type, root,
                 comm);
    check(1, scattered);

    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iscatter(in.data(), sent, MPI_INT, out.data(), room, type, root, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(1, scattered);
    // In place, nothing on the root hints at the senders' length.
    for (std::size_t i = 0; rank == root && std::cmp_less(i, sent); ++i)
      out[(1L * root * room + i) * stride] = in[i];
    MPI_Igather(rank == root ? MPI_IN_PLACE : in.data(), sent, MPI_INT, out.data(), room, type,
                root, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(rank == root ? size : 0, gathered);
  }

  void try_unrooted() {
    const auto exchanged = [&](int source) { return first_value(source, rank); };
    MPI_Alltoall(in.data(), sent, MPI_INT, out.data(), room, type, comm);
    check(size, exchanged);
    MPI_Alltoallv(in.data(), sents.data(), sent_starts.data(), MPI_INT, out.data(), rooms.data(),
                  room_starts.data(), type, comm);
    check(size, exchanged);
    // Both MPIs pass on an allgather's places whole.
    MPI_Allgather(in.data(), sent, MPI_INT, out.data(), room, type, comm);
    check(size, [&](int source) { return first_value(source, 0); }, false);

    const std::array ring{(rank + 1) % size, rank};
    const std::array behind{(rank + size - 1) % size, rank};
    const Comm graph(MPI_Dist_graph_create_adjacent, comm, 2, behind.data(), sents.data(), 2,
                     ring.data(), sents.data(), MPI_INFO_NULL, 0);
    MPI_Neighbor_alltoall(in.data(), sent, MPI_INT, out.data(), room, type, graph);
    check(2, [&](int edge) { return first_value(behind[edge], edge); });
  }

  MPI_Comm comm;
  int sent;
  int room;
  int stride;
  Type element;
  MPI_Datatype type;
  int rank = rank_in(comm);
  int size = size_of(comm);
  std::vector<int> sents = std::vector<int>(size, sent);
  std::vector<int> rooms = std::vector<int>(size, room);
  std::vector<int> sent_starts;
  std::vector<int> room_starts;
  std::vector<int> in = std::vector<int>(1L * size * sent);
  std::vector<int> out = std::vector<int>(1L * size * room * stride, untouched);
};

}  // namespace

// The pairs lie on both sides of each length at which copse changes its algorithm.
TEST_CASE("receives have more room than is sent") {
  const std::vector<std::pair<int, int>> lengths{
      {4, 8}, {4, 20}, {300, 500}, {4, 40'000}, {5000, 9000}, {9000, 40'000}, {30'000, 40'000}};
  for (const auto& length : lengths) {
    for (const int stride : {1, 2}) {
      INFO(length.first, " ints into ", length.second, ", stride ", stride);
      const Comm fresh(MPI_Comm_dup, MPI_COMM_WORLD);
      for (const MPI_Comm& comm : std::array<MPI_Comm, 2>{MPI_COMM_WORLD, fresh}) {
        RoomyBlocks blocks(comm, length.first, length.second, stride);
        blocks.try_rooted(stride - 1);
        blocks.try_unrooted();
      }
    }
  }
}

TEST_CASE("receives of an alltoall end inside an element") {
  const Type two_of_three(MPI_Type_vector, 2, 1, 2, MPI_INT);
  std::vector<int> sent(3L * size_of());
  std::iota(sent.begin(), sent.end(), 100 * rank_in());
  std::vector<int> received(6L * size_of(), untouched);
  MPI_Alltoall(sent.data(), 3, MPI_INT, received.data(), 2, two_of_three, MPI_COMM_WORLD);
  std::vector<int> expected;
  for (int source = 0; source < size_of(); ++source) {
    const int first = 100 * source + 3 * rank_in();
    expected.insert(expected.end(), {first, untouched, first + 1, first + 2, untouched, untouched});
  }
  CHECK(received == expected);
}

}  // namespace copse::test
