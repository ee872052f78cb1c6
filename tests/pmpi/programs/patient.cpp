// A program with one of several ailments, for the profiler to find. The tests look up the lines
// that are marked "site:".
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "copse/profile.hpp"
#include "support/checks.hpp"

namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

const auto world = MPI_COMM_WORLD;
int rank = 0;
int ranks = 0;
double value = 0;

// Emulated hosts share this clock too.
double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Also writes down how long the ranks have really waited for the last one, in all.
void sums_after(std::chrono::milliseconds work) {
  std::array<double, 200> arrivals{};
  PMPI_Barrier(world);
  for (double& arrival : arrivals) {
    sleep_for(work);
    arrival = now();
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, world);  // site: sums
  }
  std::array<double, arrivals.size()> latest{};
  PMPI_Allreduce(arrivals.data(), latest.data(), latest.size(), MPI_DOUBLE, MPI_MAX, world);
  double waited = 0;
  for (std::size_t i = 0; i < arrivals.size(); ++i) waited += latest.at(i) - arrivals.at(i);
  PMPI_Allreduce(MPI_IN_PLACE, &waited, 1, MPI_DOUBLE, MPI_SUM, world);
  if (rank == 0) std::ofstream("waited") << waited;
}

void late() { sums_after(rank == 2 ? 5ms : 0ms); }
void balanced() { sums_after(5ms); }

// Rank 3 of the job is late, and is rank 0 of its half.
void late_in_half() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(world, rank % 2, -rank, &half);
  MPI_Comm_set_name(half, rank % 2 == 0 ? "even" : "<b>=\"odd\",\n");
  for (int i = 0; i < 50; ++i) {
    if (rank == 3) sleep_for(10ms);
    MPI_Barrier(half);
  }
  MPI_Comm_free(&half);
}

// Rank 0 is held up in the first wait only.
void overlap() {
  MPI_Barrier(world);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 1) sleep_for(400ms);
  MPI_Ibarrier(world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker)
  MPI_Ibcast(&value, 1, MPI_DOUBLE, 0, world, &request);
  sleep_for(1s);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Rank 0 waits for a barrier for 0.3 s, and with it for a message that comes 2 s later.
void mixed_wait() {
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Barrier(world);
  if (rank == 0) MPI_Irecv(&value, 1, MPI_DOUBLE, 1, 0, world, requests.data());
  if (rank == 1) sleep_for(300ms);
  MPI_Ibarrier(world, &requests[1]);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);  // NOLINT(*MPI-Checker)
  if (rank == 0) return;
  sleep_for(2s);
  MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, world);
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

// Rank 1 pauses for longer.
void paused() {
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
  const long after = resident_kib_after(30'000);
  if (rank == 0) std::ofstream("growth_kib") << after - before;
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
  if (rank == 0) MPI_Abort(world, 7);
  sleep_for(60s);
}

void aborts() {
  for (int i = 0; i < 100; ++i) first_sum();
  if (rank == 2) MPI_Abort(world, 7);
  MPI_Barrier(world);  // site: never left
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::map<std::string, void (*)()> ailments{{"late", late},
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
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  ailments.at(argv[1])();
  return MPI_Finalize();
}
