#pragma once

#include "base/settings.hpp"

namespace copse::pmpi {

// Returns once all ranks of MPI_COMM_WORLD have called it. If some do not in time, because they run
// without copse, it says so and ends the process. It must be copse's first use of the MPI.
void call_roll(const Settings& settings);

}  // namespace copse::pmpi
