// The colours of the heat maps.
#pragma once

#include <string>

#include "reporting/html.hpp"

namespace copse::reporting {

// "#fabe6e", for a share from 0 to 1.
std::string shade(double share);

// All of them as a bar, for a legend.
Html shade_ramp();

}  // namespace copse::reporting
