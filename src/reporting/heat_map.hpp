#pragma once

#include <set>

#include "copse/profile.hpp"
#include "reporting/html.hpp"

namespace copse::reporting {

// Each rank's waiting in each operation, and below it the waiting that each has caused.
Html heat_map(const profile::Report& report, const std::set<int>& late_ranks);

}  // namespace copse::reporting
