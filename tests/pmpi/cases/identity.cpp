// Whatever has made a communicator, it is one of its own from its first call on.
#include <array>
#include <numeric>
#include <vector>

#include "pmpi/cases/handles.hpp"

namespace copse::test {
namespace {

// Of the ranks of the world that have this rank's parity.
class HalfGroup : public Owner<MPI_Group, MPI_Group_free> {
 public:
  HalfGroup() {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    std::vector<int> members;
    for (int rank = rank_in() % 2; rank < size_of(); rank += 2) members.push_back(rank);
    MPI_Group_incl(world, static_cast<int>(members.size()), members.data(), out());
    MPI_Group_free(&world);
  }
};

// The first calls on two communicators start in opposite orders on odd and even ranks.
void check_apart(MPI_Comm first, MPI_Comm second) {
  const std::array comms{first, second};
  std::array sums{1, 100};
  std::array<MPI_Request, 2> requests{};
  for (int i = 0; i < 2; ++i) {
    const int which = (i + rank_in(first)) % 2;
    MPI_Iallreduce(MPI_IN_PLACE, &sums[which], 1, MPI_INT, MPI_SUM, comms[which], &requests[which]);
  }
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  CHECK(sums == std::array{size_of(first), 100 * size_of(second)});
}

void check_twins(int size, auto constructor, const auto&... arguments) {
  const Comm first(constructor, arguments...);
  const Comm second(constructor, arguments...);
  CHECK(size_of(first) == size);
  check_apart(first, second);
  check_apart(Comm(MPI_Comm_dup, first), Comm(MPI_Comm_dup, second));
}

void duplicate_and_wait(MPI_Comm parent, MPI_Comm* duplicate) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(parent, duplicate, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker): it does not know MPI_Comm_idup
}

}  // namespace

TEST_CASE("each half sums over a communicator from MPI_Comm_create_group") {
  const Comm half(MPI_Comm_create_group, MPI_COMM_WORLD, HalfGroup(), 0);
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, half);
  CHECK(sum == size_of() / 2);
  // Only one half makes another, which must not put the world's count of its children out of step.
  if (rank_in() % 2 == 0) check_sum(Comm(MPI_Comm_create_group, MPI_COMM_WORLD, HalfGroup(), 0));
  check_sum(Comm(MPI_Comm_dup, MPI_COMM_WORLD));
}

TEST_CASE("twins from every constructor, whose first calls are nonblocking") {
  const MPI_Comm world = MPI_COMM_WORLD;
  const int size = size_of();
  const int half = size / 2;
  check_twins(size, MPI_Comm_dup, world);
  check_twins(size, MPI_Comm_dup_with_info, world, MPI_INFO_NULL);
  check_twins(size, duplicate_and_wait, world);
  check_twins(1, MPI_Comm_dup, MPI_COMM_SELF);
  check_twins(half, MPI_Comm_create, world, HalfGroup());
  check_twins(half, MPI_Comm_create_group, world, HalfGroup(), 7);
  check_twins(half, MPI_Comm_split, world, rank_in() % 2, 0);
  check_twins(size, MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);

  const std::array extents{2, half};
  const std::array flags{0, 1};
  check_twins(size, MPI_Cart_create, world, 2, extents.data(), flags.data(), 0);
  check_twins(half, MPI_Cart_sub, Comm(MPI_Cart_create, world, 2, extents.data(), flags.data(), 0),
              flags.data());
  std::vector<int> ends(size);
  std::vector<int> loops(size);
  std::iota(ends.begin(), ends.end(), 1);
  std::iota(loops.begin(), loops.end(), 0);
  check_twins(size, MPI_Graph_create, world, size, ends.data(), loops.data(), 0);
  const int own = rank_in();
  const int one = 1;
  check_twins(size, MPI_Dist_graph_create, world, 1, &own, &one, &own, &one, MPI_INFO_NULL, 0);
  check_twins(size, MPI_Dist_graph_create_adjacent, world, 1, &own, &one, 1, &own, &one,
              MPI_INFO_NULL, 0);

  const Comm side(MPI_Comm_split, world, own % 2, 0);
  check_twins(size, MPI_Intercomm_merge, Comm(MPI_Intercomm_create, side, 0, world, 1 - own % 2, 0),
              own % 2);
}

TEST_CASE("a communicator that copse has not seen being made, and its child") {
  const Comm unseen(PMPI_Comm_dup, MPI_COMM_WORLD);
  check_sum(unseen);
  check_sum(Comm(MPI_Comm_split, unseen, 0, 0));
}

TEST_CASE("a ring of two gives one answer before and after a barrier") {
  const int size = 2;
  const int periodic = 1;
  const Comm ring(MPI_Cart_create, MPI_COMM_WORLD, 1, &size, &periodic, 0);
  const std::array sent{10 * rank_in(), 10 * rank_in() + 1};
  const std::array counts{1, 1};
  const std::array starts{0, 1};
  const int other = 10 * (1 - rank_in());
  for (int round = 0; round < 2; ++round) {
    std::array received{untouched, untouched};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ineighbor_alltoallv(sent.data(), counts.data(), starts.data(), MPI_INT, received.data(),
                            counts.data(), starts.data(), MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker): it does not know that call
    CHECK(received == std::array{other + 1, other});
    MPI_Barrier(ring);
  }
}

#ifndef OPEN_MPI
TEST_CASE("a persistent call starts in a delete callback of the world") {
  static MPI_Request request = MPI_REQUEST_NULL;
  static int sum = 21;
  static const int expected = 21 * size_of();
  MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                     &request);
  const auto at_finalize = [](MPI_Comm, int, void*, void*) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker): it does not know MPI_Start
    if (sum != expected) std::abort();      // the tests are over by now
    return MPI_Request_free(&request);
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr);
  CHECK(MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr) == MPI_SUCCESS);
}
#endif

// Open MPI alone hangs at the ninth or so, where the tags of the edges and of its collectives meet.
TEST_CASE("many distributed graphs come from one parent") {
  const int source = (rank_in() + 2) % size_of();
  const int destination = (source + 1) % size_of();
  const int degree = 1;
  for (int parents = 0; parents < 3; ++parents) {
    const Comm parent(MPI_Comm_dup, MPI_COMM_WORLD);
    for (int graphs = 0; graphs < 16; ++graphs) {
      check_sum(Comm(MPI_Dist_graph_create, parent, 1, &source, &degree, &destination,
                     MPI_UNWEIGHTED, MPI_INFO_NULL, 0));
    }
  }
}

}  // namespace copse::test
