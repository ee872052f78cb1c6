// What copse must not do to the rest of the process.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <fstream>
#include <iostream>
#include <numeric>
#include <vector>

#include "node/shared_heap.hpp"
#include "pmpi/cases/handles.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

// How far the resident memory has risen at most during `call`.
long peak_growth_mib(auto call) {
  std::ofstream("/proc/self/clear_refs") << "5";  // resets the peak
  const long before_kib = status_kib("VmHWM");
  call();
  return (status_kib("VmHWM") - before_kib) / 1024;
}

void die_of(unsigned system_call) {
  std::array<sock_filter, 4> filter{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                     {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, system_call},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{filter.size(), filter.data()};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

}  // namespace

TEST_CASE("memory from MPI_Alloc_mem serves collectives and messages and windows") {
  constexpr int count = 1 << 18;
  const int rank = rank_in();
  const int ranks = size_of();
  for (int round = 0; round < 3; ++round) {
    int* values = nullptr;
    REQUIRE(MPI_Alloc_mem(count * sizeof(int), MPI_INFO_NULL, static_cast<void*>(&values)) ==
            MPI_SUCCESS);
    const bool is_shared =
        node::SharedHeap::instance().find(reinterpret_cast<std::byte*>(values), 1).has_value();
    CHECK(is_shared == (std::getenv("EXPECT_MPIS_MEMORY") == nullptr));
    std::fill_n(values, count, rank + round);
    std::vector<int> got(count);
    MPI_Allreduce(values, got.data(), count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    CHECK(std::ranges::count(got, ranks - 1 + round) == count);

    const int next = (rank + 1) % ranks;
    MPI_Sendrecv(values, count, MPI_INT, (rank + ranks - 1) % ranks, 0, got.data(), count, MPI_INT,
                 next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(std::ranges::count(got, next + round) == count);

    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(values, count * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, next, count - 1, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    CHECK(values[count - 1] == (rank + ranks - 1) % ranks);
    CHECK(MPI_Free_mem(values) == MPI_SUCCESS);
  }
}

// Rank 0 comes last to every allreduce, so only copse's own turns for the MPI can move the message.
// A stock MPI takes 3 steps.
TEST_CASE("a long message moves while its receiver never has to wait") {
  for (const bool blocks : {true, false}) {
    std::vector<int> message(1 << 18);
    MPI_Request transfer = MPI_REQUEST_NULL;
    for (int call = 0; call < 300; ++call) check_sum(MPI_COMM_WORLD);
    rank_in() == 0 ? MPI_Irecv(message.data(), 1 << 18, MPI_INT, 1, 0, MPI_COMM_WORLD, &transfer)
                   : MPI_Isend(message.data(), 1 << 18, MPI_INT, 0, 0, MPI_COMM_WORLD, &transfer);
    int steps = 0;
    for (int is_sent = 0; is_sent == 0; ++steps) {
      rank_in() == 0 ? usleep(1000) : MPI_Test(&transfer, &is_sent, MPI_STATUS_IGNORE);
      if (blocks) {
        MPI_Allreduce(MPI_IN_PLACE, &is_sent, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
      } else {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallreduce(MPI_IN_PLACE, &is_sent, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      }
    }
    MPI_Wait(&transfer, MPI_STATUS_IGNORE);
    CHECK(steps <= 10);
  }
}

TEST_CASE("in place, an alltoall and a reduce-scatter of 128 MiB take one block more") {
  const int size = size_of();
  const int count = (32 << 20) / size;
  const long most_mib = 128 / size + 8;
  std::vector<int> data(1L * size * count);
  const auto fill = [&] { std::iota(data.begin(), data.end(), rank_in()); };
  const auto holds = [&](int block, int first, int step) {
    int wrong = 0;
    for (int i = 0; i < count; ++i)
      wrong += data[1L * block * count + i] != first + step * i ? 1 : 0;
    return wrong == 0;
  };
  // libfabric 2 sets up buffers when a connection is first used, whatever the length.
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, data.data(), 1 << 16, MPI_INT, MPI_COMM_WORLD);
  fill();
  CHECK(peak_growth_mib([&] {
          MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, data.data(), count, MPI_INT, MPI_COMM_WORLD);
        }) <= most_mib);
  for (int source = 0; source < size; ++source) CHECK(holds(source, source + rank_in() * count, 1));
  fill();
  CHECK(peak_growth_mib([&] {
          MPI_Reduce_scatter_block(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM,
                                   MPI_COMM_WORLD);
        }) <= most_mib);
  CHECK(holds(0, size * rank_in() * count + size * (size - 1) / 2, size));
}

// A pair of ranks exchanges more, the higher their sum, and nothing if that is 3.
TEST_CASE("in place, an alltoallv has long blocks of many lengths") {
  std::vector<int> counts;
  std::vector<int> starts;
  std::vector<int> data;
  std::vector<int> expected;
  for (int other = 0; other < size_of(); ++other) {
    counts.push_back(rank_in() + other == 3 ? 0 : 100'003 * (1 + rank_in() + other));
    starts.push_back(static_cast<int>(data.size()));
    for (int i = 0; i < counts.back(); ++i) {
      data.push_back(100 * i + 10 * rank_in() + other);
      expected.push_back(100 * i + 10 * other + rank_in());
    }
  }
  MPI_Alltoallv(MPI_IN_PLACE, nullptr, nullptr, MPI_INT, data.data(), counts.data(), starts.data(),
                MPI_INT, MPI_COMM_WORLD);
  CHECK((data == expected));
}

TEST_CASE("a long scatter in a sandbox that kills for process_vm_readv") {
  constexpr int count = 100'000;
  std::vector<int> all(1L * count * size_of());
  std::iota(all.begin(), all.end(), 0);
  for (const bool is_sandboxed : {false, true}) {
    if (is_sandboxed) die_of(SYS_process_vm_readv);
    std::vector<int> own(count);
    MPI_Scatter(all.data(), count, MPI_INT, own.data(), count, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK(std::equal(own.begin(), own.end(), all.begin() + 1L * rank_in() * count));
  }
}

TEST_CASE("a first call, which prints its sum") {
  int sum = 21;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  std::cout << "the sum is " << sum << '\n';
  CHECK(sum == 21 * size_of());
}

}  // namespace copse::test
