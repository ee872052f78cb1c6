// How collectives wait: for late ranks, for the MPI, for other threads and for a core.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <deque>
#include <latch>
#include <thread>
#include <vector>

#include "pmpi/cases/handles.hpp"
#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("a barrier lets a long message through") {
  const std::vector<int> sent(1 << 20, 7);
  std::vector<int> received(2 * sent.size());
  // With gaps, the message cannot move without its receiver's help.
  const Type every_other(MPI_Type_vector, 1 << 20, 1, 2, MPI_INT);
  if (rank_in() == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(received.data(), 1, every_other, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(std::ranges::count(received, 7) == sent.size());
  } else {
    usleep(50'000);
    MPI_Send(sent.data(), 1 << 20, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST_CASE("a receive with wildcards gets no message of a collective's") {
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  for (const int count : {1, 100'000}) {
    std::vector<int> sums(count, 1);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sums.back() == size_of());
  }
  const int sent = 77;
  MPI_Send(&sent, 1, MPI_INT, rank_in(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(received == sent);
}

TEST_CASE("a barrier serves one-sided calls") {
  alignas(64) int counter = 40;  // MPICH 4.0 misplaces a window that is less aligned
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (rank_in() == 1) {
    usleep(50'000);
    const int two = 2;
    int before = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Fetch_and_op(&two, &before, MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Win_unlock(0, window);
    CHECK(before == 40);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_free(&window);
  CHECK(counter == (rank_in() == 0 ? 42 : 40));
}

TEST_CASE("a million bcasts to a rank that starts late") {
  const long before_kib = status_kib("VmRSS");
  if (rank_in() == 1) sleep(1);
  int wrong = 0;
  for (int i = 0; i < 1'000'000; ++i) {
    int value = rank_in() == 0 ? i : -1;
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    wrong += value != i ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(status_kib("VmRSS") - before_kib < 4096);
}

TEST_CASE("bcasts to a rank that computes between them") {
  std::vector<int> values(1500);
  const long before_kib = status_kib("VmRSS");
  int wrong = 0;
  for (int i = 0; i < 2000; ++i) {
    values.back() = rank_in() == 0 ? i : -1;
    MPI_Bcast(values.data(), static_cast<int>(values.size()), MPI_INT, 0, MPI_COMM_WORLD);
    wrong += values.back() != i ? 1 : 0;
    if (rank_in() == 1) usleep(100);
  }
  CHECK(wrong == 0);
  CHECK(status_kib("VmRSS") - before_kib < 4096);
}

// The MPI's transport has a few tags for messages of this length, and uses them again and again.
TEST_CASE("bcasts that are received late keep their data") {
  const Comm late(MPI_Comm_dup, MPI_COMM_WORLD);
  const auto bcast = [](MPI_Comm comm, int value) {
    std::vector<int> values(3000, rank_in() == 0 ? value : untouched);
    MPI_Bcast(values.data(), static_cast<int>(values.size()), MPI_INT, 0, comm);
    CHECK((values == std::vector(values.size(), value)));
  };
  constexpr int late_calls = 6;
  for (int call = 0; call < late_calls; ++call) {
    if (rank_in() == 0) bcast(late, 100 + call);
    for (int i = 0; i < 10; ++i) bcast(MPI_COMM_WORLD, i);
  }
  for (int call = 0; call < late_calls && rank_in() != 0; ++call) bcast(late, 100 + call);
}

TEST_CASE("four threads first use their communicators at once") {
  constexpr int thread_count = 4;
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::deque<Comm> comms;
    for (int i = 0; i < thread_count / 2; ++i) {
      comms.emplace_back(MPI_Comm_dup, MPI_COMM_WORLD);
      comms.emplace_back(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
    }
    const Type shared(MPI_Type_vector, 2, 1, 2, MPI_INT);
    std::latch start(thread_count);
    std::vector<std::jthread> threads;
    for (int i = 0; i < thread_count; ++i) {
      const int own = rank_in() % 2 == 0 ? i : thread_count - 1 - i;
      threads.emplace_back([&, i, own] {
        start.arrive_and_wait();
        usleep(200 * i * (attempt % 2));
        for (int round = 0; round < 50; ++round) check_sum(comms[own], 1000 * own + round);
        std::vector<int> data(3, rank_in() == 0 ? own : -1);
        MPI_Bcast(data.data(), 1, shared, 0, comms[own]);
        CHECK(data.back() == own);
      });
    }
  }
}

// Processor time, unlike the clock, does not depend on what else the machine is doing. A rank that
// spins until its time slice ends uses over ten seconds here.
TEST_CASE("ranks that share a core give it away") {
  check_sum(MPI_COMM_WORLD);
  const std::clock_t before = std::clock();
  for (int round = 0; round < 2000; ++round) check_sum(MPI_COMM_WORLD, round);
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 4);
}

TEST_CASE("ranks that share a core sleep in a long wait only while they have no window") {
  const auto sleeps_in_barrier = [] {
    check_sum(MPI_COMM_WORLD);
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_THREAD, &before);
    if (rank_in() == 0) usleep(300'000);
    MPI_Barrier(MPI_COMM_WORLD);
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_nvcsw - before.ru_nvcsw > 20;
  };
  CHECK(sleeps_in_barrier() == (rank_in() != 0));
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(nullptr, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  CHECK_FALSE(sleeps_in_barrier());
  MPI_Win_free(&window);
}

}  // namespace copse::test
