#pragma once

#include "coll/engine.hpp"
#include "profile/trace.hpp"

namespace copse::observe {

// Collective over the job. The job's clock is rank 0's, less `epoch`, which only that rank gives.
// Ranks on one machine agree exactly, and machines to within half a round trip for each level of a
// binomial tree. Ranks that are not connected each count from their own `epoch`.
profile::ClockReading read_clocks(const coll::Engine& engine, Clock::time_point epoch);

}  // namespace copse::observe
