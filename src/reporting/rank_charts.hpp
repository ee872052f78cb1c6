// Pictures with a place for each rank, which stay small for any number of ranks.
#pragma once

#include "copse/profile.hpp"
#include "reporting/html.hpp"

namespace copse::reporting {

// Each rank's time, stacked by class.
Html time_by_rank(const profile::Report& report);

// The bytes from each rank to each. Empty if there are none.
Html traffic_matrix(const profile::Report& report);

}  // namespace copse::reporting
