#pragma once

#include "observe/job.hpp"
#include "profile/trace.hpp"

namespace copse::observe {

// Collective over the job. The job's clock is rank 0's, less `epoch`, which only that rank gives.
// That clock is passed down a binomial tree of the ranks: exactly within a machine, and to within
// half a round trip between two. Ranks that are not connected go by the time of day.
profile::ClockReading read_clocks(const Job& job, Clock::time_point epoch);

}  // namespace copse::observe
