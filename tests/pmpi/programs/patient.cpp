// A program with one of several ailments, for the profiler to find. The tests look up the lines
// that are marked "site:".
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "copse/profile.hpp"
#include "pmpi/programs/shared_clock.hpp"
#include "support/checks.hpp"
#include "support/start_mpi.hpp"

namespace {

using namespace std::chrono_literals;
using copse::test::SharedClock;
using std::this_thread::sleep_for;

const copse::Clock::time_point process_start = copse::Clock::now();
const auto world = MPI_COMM_WORLD;
int rank = 0;
int ranks = 0;
double value = 0;

// One rank comes late to each of 200 sums.
void sums_after(std::chrono::milliseconds delay, int (*late_rank)(int sum)) {
  for (int sum = 0; sum < 200; ++sum) {
    rank == late_rank(sum) ? SharedClock::advance_after(ranks - 1, delay) : SharedClock::announce();
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, world);  // site: sums
  }
}

// The profile weighs delays against the real length of the run. So simulated ones add up to far
// more than any run can take.
void late() {
  SharedClock::start();
  sums_after(1s, [](int) { return 2; });
}

void late_in_real_time() {
  SharedClock::start(SharedClock::Time::real);
  sums_after(5ms, [](int) { return 2; });
}

void balanced() {
  SharedClock::start();
  sums_after(1s, [](int sum) { return sum % ranks; });
}

// Rank 3 of the job is late, and is rank 0 of its half. The other half has finished by then.
void late_in_half() {
  SharedClock::start();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(world, rank % 2, -rank, &half);
  MPI_Comm_set_name(half, rank % 2 == 0 ? "even" : "<b>=\"odd\",\n");
  if (rank % 2 == 1) PMPI_Barrier(world);
  for (int i = 0; i < 50; ++i) {
    if (rank == 1) SharedClock::announce();
    if (rank == 3) SharedClock::advance_after(1, 4s);
    MPI_Barrier(half);
  }
  if (rank % 2 == 0) PMPI_Barrier(world);
  MPI_Comm_free(&half);
}

// Rank 0 waits for a barrier for 0.4 s, and then works for 1 s while a bcast is under way.
void overlap() {
  SharedClock::start();
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 1) SharedClock::advance_after(2, 400ms);
  MPI_Ibarrier(world, &request);
  if (rank == 0) SharedClock::announce(2);  // the Wait's start, and that of the barrier's share
  MPI_Wait(&request, MPI_STATUS_IGNORE);    // NOLINT(*MPI-Checker)
  MPI_Ibcast(&value, 1, MPI_DOUBLE, 0, world, &request);
  if (rank == 0) SharedClock::advance_after(0, 1s);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Rank 0 waits for a barrier for 0.3 s, and with it for a message that comes 2 s later.
void mixed_wait() {
  SharedClock::start();
  std::array<MPI_Request, 3> requests{};
  if (rank == 0) {
    MPI_Ibarrier(world, requests.data());
    MPI_Irecv(nullptr, 0, MPI_BYTE, 1, 0, world, &requests[1]);
    MPI_Irecv(&value, 1, MPI_DOUBLE, 1, 1, world, &requests[2]);
    SharedClock::announce(3);  // the two starts of the wait, and the end of the barrier
    MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);  // NOLINT(*MPI-Checker)
    return;
  }
  SharedClock::advance_after(2, 300ms);
  MPI_Ssend(nullptr, 0, MPI_BYTE, 0, 0, world);  // returns once rank 0 is inside the MPI's wait
  MPI_Ibarrier(world, requests.data());
  MPI_Wait(requests.data(), MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker)
  SharedClock::advance_after(1, 2s);
  MPI_Send(&value, 1, MPI_DOUBLE, 0, 1, world);
}

// Rank 0 takes messages for 2 s, until rank 1 comes to the barrier too.
void serves() {
  constexpr int messages = 100;
  std::array<MPI_Request, 2> requests{};
  if (rank == 0) MPI_Ibarrier(world, requests.data());
  for (int i = 0, which = 0; i < messages; ++i) {
    if (rank == 0) {
      MPI_Irecv(&value, 1, MPI_DOUBLE, 1, 0, world, &requests[1]);  // NOLINT(*MPI-Checker)
      MPI_Waitany(2, requests.data(), &which, MPI_STATUS_IGNORE);
    } else {
      sleep_for(20ms);
      MPI_Ssend(&value, 1, MPI_DOUBLE, 0, 0, world);
    }
  }
  if (rank == 1) MPI_Ibarrier(world, requests.data());
  MPI_Waitall(rank == 0 ? 2 : 1, requests.data(), MPI_STATUSES_IGNORE);  // NOLINT(*MPI-Checker)
}

void throw_error(MPI_Comm*, int*, ...) { throw std::exception(); }

// Rank 1's error handler throws out of a call.
void recovers() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(throw_error, &handler);
  MPI_Comm_set_errhandler(world, handler);
  try {
    if (rank == 1) MPI_Bcast(&value, 1, MPI_DOUBLE, ranks, world);
  } catch (const std::exception&) {
    std::ofstream("caught") << "yes";
  }
  sleep_for(2s);
  MPI_Barrier(world);
}

// Rank 1 pauses for longer. Rank 0 writes down how long its process has lasted.
void paused() {
  if (rank == 0) {
    std::atexit([] {
      std::ofstream("lasted") << copse::Seconds(copse::Clock::now() - process_start).count();
    });
  }
  for (int i = 0; i < 100; ++i) {
    if (i == 10 || i == (rank == 1 ? 90 : 80)) MPI_Pcontrol(i == 10 ? 0 : 1);
    if (i == 50) sleep_for(2s);
    MPI_Barrier(world);
  }
}

void churn() {
  const auto resident_kib_after = [](int communicators) {
    for (int i = 0; i < communicators; ++i) {
      MPI_Comm copy = MPI_COMM_NULL;
      MPI_Comm_dup(world, &copy);
      if (i % 2 == 0) MPI_Comm_set_name(copy, fmt::format("copy {}", i).c_str());
      for (int call = 0; call < 20; ++call) MPI_Barrier(call % 2 == 0 ? copy : world);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Ibarrier(copy, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker)
      MPI_Comm_free(&copy);
    }
    MPI_Pcontrol(2);  // the first save takes memory, whenever it comes
    return copse::test::status_kib("RssAnon");
  };
  const long before = resident_kib_after(5'000);
  // A leak shows in both spans, and a step that memory takes once in only one.
  const long between = resident_kib_after(30'000);
  const long after = resident_kib_after(30'000);
  if (rank == 0) std::ofstream("growth_kib") << std::min(between - before, after - between);
}

[[gnu::always_inline]] inline void first_sum() {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, world);  // site: first
}

void reads_its_profile() {
  for (int i = 0; i < 3; ++i) first_sum();
  const auto report = copse::profile::current();
  if (rank != 0 || !report) return;
  for (const auto& [key, block] : report->sites)
    std::ofstream("read") << key.op << " in " << key.site.function << ": " << block.calls;
}

void barrier_unless(bool skips) {
  first_sum();
  if (!skips) MPI_Barrier(world);  // site: barrier
}

void skips_and_sleeps() {
  barrier_unless(rank == 2);
  if (rank == 2) sleep_for(60s);
}

void skips_and_ends() { barrier_unless(rank == 2); }

void skips_and_goes_on() {
  barrier_unless(rank == 2);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, world);  // site: next
}

void dawdles() {
  if (rank == 2) sleep_for(4s);
  barrier_unless(false);
}

void skips_a_request() {
  first_sum();
  if (rank == 2) sleep_for(60s);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(world, &request);          // site: request
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker)
}

MPI_Comm new_world() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(world, 0, 0, &comm);
  return comm;
}

void skips_a_twin() {
  for (const MPI_Comm twin : {new_world(), new_world()}) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(&value, 1, MPI_DOUBLE, 0, twin, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker)
    if (rank == 0) sleep_for(60s);
  }
}

void crosses_twins() {
  const std::array twins{new_world(), new_world()};
  if (rank == 0) MPI_Barrier(twins[0]);  // site: one twin
  if (rank == 1) MPI_Barrier(twins[1]);  // site: other twin
}

void other_root() {
  if (rank == 3) {
    MPI_Bcast(&value, 1, MPI_DOUBLE, 1, world);  // site: odd root
  } else {
    MPI_Bcast(&value, 1, MPI_DOUBLE, 0, world);  // site: usual root
  }
}

void other_length() {
  std::array<int, 3> numbers{};
  MPI_Bcast(numbers.data(), rank == 1 ? 3 : 2, MPI_INT, 0, world);
}

void other_operator() {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, rank == 1 ? MPI_MAX : MPI_SUM, world);
}

void other_block() {
  const std::vector counts(ranks, 1);
  std::vector<int> places(ranks);
  std::ranges::generate(places, [next = 0]() mutable { return next++; });
  std::vector<int> all(ranks);
  const std::array<int, 2> own{};
  MPI_Gatherv(own.data(), rank == 2 ? 2 : 1, MPI_INT, all.data(), counts.data(), places.data(),
              MPI_INT, 0, world);
}

void late_then_aborts() {
  late();
  PMPI_Barrier(world);
  if (rank == 0) MPI_Abort(world, 7);
  sleep_for(60s);
}

void aborts() {
  for (int i = 0; i < 100; ++i) first_sum();
  if (rank == 2) MPI_Abort(world, 7);
  MPI_Barrier(world);  // site: never left
}

}  // namespace

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::map<std::string, void (*)()> ailments{{"late", late},
                                                   {"late-in-real-time", late_in_real_time},
                                                   {"balanced", balanced},
                                                   {"late-in-half", late_in_half},
                                                   {"overlap", overlap},
                                                   {"mixed-wait", mixed_wait},
                                                   {"serves", serves},
                                                   {"recovers", recovers},
                                                   {"skips-a-twin", skips_a_twin},
                                                   {"crosses-twins", crosses_twins},
                                                   {"late-then-aborts", late_then_aborts},
                                                   {"paused", paused},
                                                   {"churn", churn},
                                                   {"reads-its-profile", reads_its_profile},
                                                   {"skips-and-sleeps", skips_and_sleeps},
                                                   {"skips-and-ends", skips_and_ends},
                                                   {"skips-and-goes-on", skips_and_goes_on},
                                                   {"dawdles", dawdles},
                                                   {"skips-a-request", skips_a_request},
                                                   {"other-root", other_root},
                                                   {"other-length", other_length},
                                                   {"other-operator", other_operator},
                                                   {"other-block", other_block},
                                                   {"aborts", aborts}};
  copse::test::start_mpi(MPI_THREAD_SINGLE);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  ailments.at(argv[1])();
  return MPI_Finalize();
}
