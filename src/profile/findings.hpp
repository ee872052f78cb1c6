#pragma once

#include <string>
#include <vector>

#include "copse/profile.hpp"

namespace copse::profile {

// The conclusions from a report, in a few sentences, the most important first.
std::vector<std::string> findings(const Report& report);

}  // namespace copse::profile
