// Nonblocking and persistent collectives. random/ tries them with every Wait and Test.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <deque>
#include <thread>
#include <vector>

#include "pmpi/cases/handles.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

using Ints = std::vector<int>;
constexpr int ints_per_mib = 1 << 18;

int sum_of_ranks() { return size_of() * (size_of() - 1) / 2; }

bool all_are(const Ints& data, int value) {
  return std::ranges::count(data, value) == std::ssize(data);
}

MPI_Request start_sum(Ints& data, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), MPI_INT, MPI_SUM, comm,
                 &request);
  return request;
}

template <int Factor>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void add_scaled(void* in, void* in_out, int* count, MPI_Datatype*) {
  for (int i = 0; i < 2 * *count; ++i)
    static_cast<int*>(in_out)[i] += Factor * static_cast<int*>(in)[i];
}

void bcast_across_an_allreduce(int root, int bcasts, int ints) {
  const Comm a(MPI_Comm_dup, MPI_COMM_WORLD);
  const Comm b(MPI_Comm_dup, MPI_COMM_WORLD);
  std::vector<Ints> data;
  data.reserve(bcasts);
  std::vector<MPI_Request> requests(bcasts);
  if (rank_in() == 1) check_sum(b);
  for (int i = 0; i < bcasts; ++i) {
    MPI_Ibcast(data.emplace_back(ints, rank_in() == root ? i : -1).data(), ints, MPI_INT, root, a,
               &requests[i]);
  }
  if (rank_in() == 0) check_sum(b);
  std::vector<MPI_Status> statuses(bcasts);
  MPI_Waitall(bcasts, requests.data(), statuses.data());
  for (int i = 0; i < bcasts; ++i) REQUIRE(all_are(data[i], i));
}

}  // namespace

TEST_CASE("what a call was given may be freed before its wait") {
  Ints sums(2000, rank_in());
  Ints spread(4000, rank_in() == 0 ? 7 : -1);
  std::array<MPI_Request, 2> requests{};
  {
    const Comm comm(MPI_Comm_dup, MPI_COMM_WORLD);
    const Type pair(MPI_Type_contiguous, 2, MPI_INT);
    const Type every_other(MPI_Type_vector, 2000, 1, 2, MPI_INT);
    const Operator op(add_scaled<1>, true);
#ifdef OPEN_MPI  // It runs this sum, and crashes if the communicator goes, with or without copse.
    MPI_Comm summing = MPI_COMM_WORLD;
#else
    const MPI_Comm summing = comm;
#endif
    if (rank_in() == 0) usleep(100'000);
    MPI_Iallreduce(MPI_IN_PLACE, sums.data(), 1000, pair, op, summing, &requests.front());
    MPI_Ibcast(spread.data(), 1, every_other, 0, comm, &requests.back());
  }
  const Type other_pair(MPI_Type_vector, 2, 1, 5, MPI_INT);
  const Type other_vector(MPI_Type_vector, 2000, 2, 2, MPI_INT);
  const Operator other_op(add_scaled<100>, true);
  const Comm other_comm(MPI_Comm_dup, MPI_COMM_WORLD);
  check_sum(other_comm);
  for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(all_are(sums, sum_of_ranks()));
  CHECK(std::ranges::count(spread, 7) == (rank_in() == 0 ? 4000 : 2000));
  CHECK(spread[3998] == 7);
}

TEST_CASE("a call goes on while its rank sits in a receive") {
  Ints data(16 * ints_per_mib, rank_in());
  MPI_Request request = start_sum(data);
  int token = 0;
  if (rank_in() == 0) MPI_Recv(&token, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank_in() == 2) MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  CHECK(all_are(data, sum_of_ranks()));
}

TEST_CASE("a collective write to a file goes on in a Waitall or Testall with a collective") {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "interleaved", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                &file);
  const Type strided(MPI_Type_vector, 1000, 1, size_of(), MPI_INT);
  MPI_File_set_view(file, rank_in() * MPI_Offset{sizeof(int)}, MPI_INT, strided, "native",
                    MPI_INFO_NULL);
  const Ints written(1000, rank_in());
  for (const bool waits : {true, false}) {
    std::array<MPI_Request, 2> requests{};
    MPI_File_iwrite_at_all(file, 0, written.data(), 1000, MPI_INT, &requests[1]);
    if (rank_in() > 0) MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    Ints data(1, rank_in());
    requests[0] = start_sum(data);
    if (waits) MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    for (int is_done = 0; is_done == 0;)
      MPI_Testall(2, requests.data(), &is_done, MPI_STATUSES_IGNORE);
    CHECK(all_are(data, sum_of_ranks()));
  }
  MPI_File_close(&file);
}

TEST_CASE("a call goes on while its rank makes no call at all") {
  Ints data(4 * ints_per_mib, rank_in() == 0 ? 7 : 0);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(data.data(), static_cast<int>(data.size()), MPI_INT, 0, MPI_COMM_WORLD, &request);
  // The root waits outside the MPI for a sign that its data has arrived.
  if (rank_in() == 0) {
    while (access("arrived", F_OK) != 0) usleep(1000);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank_in() == 1) CHECK(symlink(".", "arrived") == 0);
  CHECK(all_are(data, 7));
}

TEST_CASE("the worker is on core 0 before any request") {
  CHECK(workers_cores() == std::vector<std::string>{"0"});
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_CASE("a late rank rounds as the program has asked") {
  for (const int mode : {FE_TONEAREST, FE_UPWARD}) {
    std::fesetround(mode);
    double sum = rank_in() == 0 ? 1 : 1e-30;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_in() == 1) usleep(20'000);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank_in() == 0) usleep(60'000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK((sum > 1) == (mode == FE_UPWARD));
  }
  std::fesetround(FE_TONEAREST);
}

TEST_CASE("calls on two communicators start in opposite orders") {
  for (const int root : {0, 1}) {
    bcast_across_an_allreduce(root, 1, 64 * ints_per_mib);
    bcast_across_an_allreduce(root, 2000, ints_per_mib / 16);
  }
}

TEST_CASE("a request completes in calls that copse does not see") {
  for (int way = 0; way < 5; ++way) {
    Ints data(ints_per_mib, rank_in());
    MPI_Request request = start_sum(data);
    MPI_Status status{};
    int index = 0;
    int done = 0;
    if (way == 0) PMPI_Wait(&request, &status);
    if (way == 1) PMPI_Waitall(1, &request, &status);
    if (way == 2) PMPI_Waitany(1, &request, &index, &status);
    if (way == 3) PMPI_Waitsome(1, &request, &done, &index, &status);
    while (way == 4 && done == 0) PMPI_Test(&request, &done, &status);
    CHECK(request == MPI_REQUEST_NULL);
    CHECK(all_are(data, sum_of_ranks()));
  }
}

TEST_CASE("threads start and complete requests at once") {
  std::deque<Comm> comms;
  for (int i = 0; i < 3; ++i) comms.emplace_back(MPI_Comm_dup, MPI_COMM_WORLD);
  std::atomic<int> wrong{0};
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (const Comm& comm : comms) {
    threads.emplace_back([&] {
      Ints data(3000);
      MPI_Request again = MPI_REQUEST_NULL;
      if (has_mpi4()) {
        MPI_Allreduce_init(MPI_IN_PLACE, data.data(), 3000, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL,
                           &again);
      }
      for (int round = 0; round < 100; ++round) {
        std::ranges::fill(data, rank_in());
        Ints other(1 + 500 * (round % 40), rank_in());
        if (has_mpi4()) {
          MPI_Start(&again);
        } else {
          again = start_sum(data, comm);
        }
        std::array requests{again, start_sum(other, comm)};
        std::array<MPI_Status, 2> statuses{};
        if (round % 2 == 0) MPI_Wait(&requests.back(), MPI_STATUS_IGNORE);
        MPI_Waitall(2, requests.data(), statuses.data());
        wrong += all_are(data, sum_of_ranks()) && all_are(other, sum_of_ranks()) ? 0 : 1;
      }
      if (has_mpi4()) MPI_Request_free(&again);
    });
  }
  threads.clear();
  CHECK(wrong == 0);
}

TEST_CASE("a persistent call reads its buffer anew at each start") {
  const int ranks = size_of();
  Ints data(ranks);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Alltoall_init(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data.data(), 1, MPI_INT, MPI_COMM_WORLD,
                    MPI_INFO_NULL, &request);
  for (int round = 0; round < 3; ++round) {
    for (int peer = 0; peer < ranks; ++peer) data[peer] = 100 * round + 10 * rank_in() + peer;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < ranks; ++peer)
      CHECK(data[peer] == 100 * round + 10 * peer + rank_in());
  }
  MPI_Request_free(&request);
  CHECK(request == MPI_REQUEST_NULL);
}

TEST_CASE("the MPI's persistent call follows one of copse's") {
  const Type pair(MPI_Type_contiguous, 2, MPI_INT);
  const Operator op(add_scaled<1>, true);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Request_free(&request);
  Ints data(2, rank_in() + 1);
  MPI_Allreduce_init(MPI_IN_PLACE, data.data(), 1, pair, op, MPI_COMM_WORLD, MPI_INFO_NULL,
                     &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  CHECK(all_are(data, sum_of_ranks() + size_of()));
}

TEST_CASE("a nonblocking call before a communicator's first blocking one") {
  const Comm comm(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
  Ints early(100, rank_in());
  Ints late(100, rank_in());
  MPI_Request first = start_sum(early, comm);
  check_sum(comm);
  MPI_Request second = start_sum(late, comm);
  MPI_Wait(&second, MPI_STATUS_IGNORE);
  MPI_Wait(&first, MPI_STATUS_IGNORE);
  CHECK(all_are(early, sum_of_ranks()));
  CHECK(late == early);
}

// With two ranks on a periodic line, both neighbours are the same rank. With one, it is oneself.
TEST_CASE("a grid tells its lower neighbour from its higher one") {
  const std::array sizes{2, 1, 1};
  const std::array is_periodic{1, 1, 0};
  const Comm grid(MPI_Cart_create, MPI_COMM_WORLD, 3, sizes.data(), is_periodic.data(), 0);
  const int own = 10 * rank_in();
  const int other = 10 - own;
  const Ints sent{own, own + 1, own + 2, own + 3, own + 4, own + 5};
  Ints received(6, -1);
  MPI_Neighbor_alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, grid);
  CHECK(received == Ints{other + 1, other, own + 3, own + 2, -1, -1});
}

}  // namespace copse::test
