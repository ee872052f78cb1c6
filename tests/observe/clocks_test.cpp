// The ranks of a test share a steady clock, so each knows exactly what the job's clock should read.
#include "observe/clocks.hpp"

#include "observe/observed_job.hpp"
#include "support/checks.hpp"
#include "support/placements.hpp"

namespace copse::test {
namespace {

// Days apart, so that no delay can hide a rank's use of the wrong one.
Clock::time_point epoch_of(int rank) { return Clock::time_point(std::chrono::days(rank + 1)); }

std::int64_t clock_error_nanoseconds(const observe::Job& job) {
  const profile::ClockReading reading = observe::read_clocks(job, epoch_of(job.rank()));
  return std::chrono::abs(reading.job - (reading.own - epoch_of(0))) / std::chrono::nanoseconds(1);
}

}  // namespace

TEST_CASE("on one machine, all ranks count exactly from rank 0's epoch") {
  on_observed_jobs(5, [](const observe::Job& job, const GroupPointer&) {
    CHECK(clock_error_nanoseconds(job) == 0);
  });
}

TEST_CASE("between machines, a clock is off by less than the time taken to set it") {
  on_observed_jobs(4, [](const observe::Job& job, const GroupPointer&) {
    const p2p::Placement machines = place(job.rank(), {7, 8, 9, 9});
    const Clock::time_point began = Clock::now();
    job.bootstrap.barrier();
    const std::int64_t error = clock_error_nanoseconds(placed_as(job, machines));
    CHECK(error < (Clock::now() - began) / std::chrono::nanoseconds(1));
    const std::vector<std::int64_t> errors = job.bootstrap.allgather(error);
    CHECK(errors[2] == errors[3]);
  });
}

TEST_CASE("ranks that are not connected find rank 0's epoch by the time of day") {
  on_observed_jobs(3, [](const observe::Job& job, const GroupPointer&) {
    observe::Job unconnected = job;
    unconnected.router = nullptr;
    CHECK(clock_error_nanoseconds(unconnected) <
          std::chrono::hours(1) / std::chrono::nanoseconds(1));
  });
}

}  // namespace copse::test
