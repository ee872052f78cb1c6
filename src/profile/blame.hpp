#pragma once

#include "copse/profile.hpp"

namespace copse::profile {

// Sets the late rank of each row of a merged report, whose ranks are sorted.
void blame(Report& report);

}  // namespace copse::profile
