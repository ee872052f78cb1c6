#pragma once

#include <string>
#include <vector>

#include "copse/profile.hpp"

namespace copse::profile {

// What the figures say, in a few sentences, the weightiest first.
std::vector<std::string> findings(const Report& report);

}  // namespace copse::profile
