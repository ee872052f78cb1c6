#pragma once

#include <mpi.h>

#include <cstdint>

#include "base/settings.hpp"
#include "pmpi/obstacles.hpp"

namespace copse::pmpi {

// What the shim can do for a session's new communicator. Ranks that differ can do nothing.
enum class SessionVote : std::uint8_t { nothing, begin, serve };

// What all ranks of a communicator learn of each other in the roll call.
struct JobFacts {
  ObstacleVote obstacle;
  std::int32_t first_pid = 0;  // of rank 0
  // Each of these three is true if it holds on any rank.
  bool has_rdma = false;
  bool asks_for_libfabric = false;
  bool lacks_thread_multiple = false;
  SessionVote sessions{};
};

// Returns once all ranks of `comm` have called it. If some do not in time, because they run
// without copse, it says so and ends the process. It must be the first use of `comm`, and
// takes at most three of its collectives.
JobFacts call_roll(MPI_Comm comm, const Settings& settings, SessionVote sessions = {});

}  // namespace copse::pmpi
