// Programs that count on a rank's leaving a short collective before another has come.
#include <unistd.h>

#include <array>
#include <functional>
#include <numeric>
#include <vector>

#include "pmpi/cases/handles.hpp"

namespace copse::test {
namespace {

// Rank `late` makes its calls only once rank `early` has returned from all of its own.
void keep_one_waiting(int early, int late, int calls, const std::function<void(int call)>& make) {
  if (rank_in() == late) MPI_Recv(nullptr, 0, MPI_INT, early, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int call = 0; call < calls; ++call) make(call);
  if (rank_in() == early) MPI_Send(nullptr, 0, MPI_INT, late, 0, MPI_COMM_WORLD);
}

// Each of these spoils what it has sent as soon as it may.

void bcast(MPI_Comm comm, int count, int call, bool blocks = true) {
  std::vector<int> values(count, rank_in() == 0 ? call : untouched);
  if (blocks) {
    MPI_Bcast(values.data(), count, MPI_INT, 0, comm);
  } else {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(values.data(), count, MPI_INT, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  CHECK(values.back() == call);
  values.assign(count, untouched);
}

void reduce(MPI_Comm comm, MPI_Op op, int call) {
  int own = call;
  int sum = 0;
  MPI_Reduce(&own, &sum, 1, MPI_INT, op, 0, comm);
  own = untouched;
  if (rank_in() == 0) CHECK(sum == call * size_of());
}

// A gather or a scatter, in its v form if `call` is odd.
void move_blocks(MPI_Comm comm, bool gathers, int call) {
  const std::vector<int> counts(size_of(), 1);
  std::vector<int> starts(size_of());
  std::vector<int> expected(size_of());
  std::iota(starts.begin(), starts.end(), 0);
  std::iota(expected.begin(), expected.end(), call);
  int own = gathers ? call + rank_in() : untouched;
  std::vector<int> all = gathers ? counts : expected;
  if (gathers && call % 2 == 0) MPI_Gather(&own, 1, MPI_INT, all.data(), 1, MPI_INT, 0, comm);
  if (gathers && call % 2 == 1)
    MPI_Gatherv(&own, 1, MPI_INT, all.data(), counts.data(), starts.data(), MPI_INT, 0, comm);
  if (!gathers && call % 2 == 0) MPI_Scatter(all.data(), 1, MPI_INT, &own, 1, MPI_INT, 0, comm);
  if (!gathers && call % 2 == 1)
    MPI_Scatterv(all.data(), counts.data(), starts.data(), MPI_INT, &own, 1, MPI_INT, 0, comm);
  CHECK(own == call + rank_in());
  if (rank_in() == 0) CHECK(all == expected);
  all.assign(all.size(), untouched);
}

// Each rank sends an int to the next, and the last to nobody.
void pass_along(MPI_Comm chain, bool has_topology, int call) {
  int own = call + rank_in();
  int received = untouched;
  if (has_topology) {
    MPI_Neighbor_alltoall(&own, 1, MPI_INT, &received, 1, MPI_INT, chain);
  } else {
    std::vector<int> to(size_of());
    std::vector<int> from(size_of());
    if (rank_in() + 1 < size_of()) to[rank_in() + 1] = 1;
    if (rank_in() > 0) from[rank_in() - 1] = 1;
    const std::vector<int> starts(size_of());
    const std::vector<MPI_Datatype> types(size_of(), MPI_INT);
    MPI_Alltoallw(&own, to.data(), starts.data(), types.data(), &received, from.data(),
                  starts.data(), types.data(), chain);
  }
  own = untouched;
  CHECK(received == (rank_in() > 0 ? call + rank_in() - 1 : untouched));
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void add_one_int(void* in, void* in_out, int*, MPI_Datatype*) {
  *static_cast<int*>(in_out) += *static_cast<const int*>(in);
}

}  // namespace

TEST_CASE("on a new split, the root waits for a message that follows each short reduce") {
  const Operator own_sum(add_one_int, true);
  for (const MPI_Op& op : std::array<MPI_Op, 2>{MPI_SUM, own_sum}) {
    const Comm comm(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
    for (int call = 0; call < 20; ++call)
      keep_one_waiting(size_of() - 1, 0, 1, [&](int) { reduce(comm, op, call); });
  }
}

TEST_CASE("a relay that waits for its child runs the program's operator on the calling thread") {
  static thread_local int sign = 0;
  sign = 1;
  const Operator own_sum(
      [](void* in, void* in_out, int*, MPI_Datatype*) {
        *static_cast<int*>(in_out) += sign * *static_cast<const int*>(in);
      },
      true);
  for (int call = 0; call < 200; ++call) {
    if (rank_in() == size_of() - 1) usleep(300);
    reduce(MPI_COMM_WORLD, own_sum, call);
  }
}

TEST_CASE("a receiver waits for a message that follows another receiver's short call") {
  const Comm comm(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
  for (int call = 0; call < 20; ++call)
    keep_one_waiting(2, 1, 1, [&](int) { move_blocks(comm, false, call); });
}

TEST_CASE("a rank sends in many short calls before their receiver begins") {
  const int last = size_of() - 1;
  const Operator own_sum(add_one_int, true);
  const Comm fresh(MPI_Comm_dup, MPI_COMM_WORLD);
  for (const MPI_Comm& comm : std::array<MPI_Comm, 2>{fresh, MPI_COMM_WORLD}) {
    keep_one_waiting(0, last, 100, [&](int call) { bcast(comm, 1, call); });
    keep_one_waiting(0, last, 100, [&](int call) { bcast(comm, 1, call, false); });
    keep_one_waiting(0, last, 40, [&](int call) { bcast(comm, 1000, call); });
    keep_one_waiting(0, last, 100, [&](int call) { move_blocks(comm, false, call); });
    keep_one_waiting(last, 0, 60, [&](int call) { move_blocks(comm, true, call); });
    keep_one_waiting(last, 0, 100, [&](int call) { reduce(comm, MPI_SUM, call); });
    keep_one_waiting(last, 0, 100, [&](int call) { reduce(comm, own_sum, call); });
  }
}

TEST_CASE("ranks in a chain run far ahead of the last") {
  const int last = size_of() - 1;
  const int source = rank_in() - 1;
  const int destination = rank_in() + 1;
  const int weight = 1;
  const Comm chain(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, rank_in() > 0 ? 1 : 0, &source,
                   &weight, rank_in() < last ? 1 : 0, &destination, &weight, MPI_INFO_NULL, 0);
  for (const bool has_topology : {true, false})
    keep_one_waiting(last - 1, last, 800, [&](int call) { pass_along(chain, has_topology, call); });
}

TEST_CASE("an empty block holds up neither of its ranks") {
  const int last = size_of() - 1;
  const int count = rank_in() == last ? 0 : 1;
  std::vector<int> counts(size_of(), 1);
  counts.back() = 0;
  std::vector<int> starts(size_of());
  std::iota(starts.begin(), starts.end(), 0);
  const Comm fresh(MPI_Comm_dup, MPI_COMM_WORLD);
  for (const MPI_Comm& comm : std::array<MPI_Comm, 2>{fresh, MPI_COMM_WORLD}) {
    const auto there_and_back = [&](int call) {
      const int own = call + rank_in();
      int back = own * (1 - count);
      std::vector<int> all(size_of());
      MPI_Gatherv(&own, count, MPI_INT, all.data(), counts.data(), starts.data(), MPI_INT, 0, comm);
      MPI_Scatterv(all.data(), counts.data(), starts.data(), MPI_INT, &back, count, MPI_INT, 0,
                   comm);
      CHECK(back == own);
    };
    keep_one_waiting(0, last, 100, there_and_back);
    keep_one_waiting(last, 0, 100, there_and_back);
  }
}

TEST_CASE(
    "a rank sends in a thousand calls, and frees their communicator, before the other begins") {
  if (rank_in() == 0) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int call = 0; call < 1000; ++call) bcast(comm, 1, call);
    MPI_Comm_free(&comm);
    MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    const Comm comm(MPI_Comm_dup, MPI_COMM_WORLD);
    keep_one_waiting(0, 1, 1000, [&](int call) { bcast(comm, 1, call); });
  }
}

}  // namespace copse::test
