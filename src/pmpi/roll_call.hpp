#pragma once

#include <cstdint>

#include "base/settings.hpp"
#include "pmpi/obstacles.hpp"

namespace copse::pmpi {

// What all ranks of MPI_COMM_WORLD learn of each other in the roll call.
struct JobFacts {
  ObstacleVote obstacle;
  std::int32_t first_pid = 0;  // of rank 0
  // Each of these is true if it holds on any rank.
  bool has_rdma = false;
  bool asks_for_libfabric = false;
  bool lacks_thread_multiple = false;
  bool padding = false;
};

// Returns once all ranks of MPI_COMM_WORLD have called it. If some do not in time, because they run
// without copse, it says so and ends the process. It must be copse's first use of the MPI, and
// takes at most three of its collectives.
JobFacts call_roll(const Settings& settings);

}  // namespace copse::pmpi
