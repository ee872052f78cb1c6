// Finds the ranks that others wait for in messages and in rooted calls, where waiting cannot be
// told from moving data. A rank is held up by the busiest rank that it needs, directly or through
// others. It has waited for as long as it was less busy than that one, but no longer than it was
// blocked.
#pragma once

#include "copse/profile.hpp"

namespace copse::profile {

// Sets each rank's `imbalance_seconds`, `caused_seconds` and `is_late`. The ranks are sorted.
void trace_imbalance(Report& report);

}  // namespace copse::profile
