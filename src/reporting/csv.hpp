#pragma once

#include <string>
#include <string_view>

#include "copse/profile.hpp"

namespace copse::reporting {

// The main fields of one of the profile's tables. The names are those of the JSON file.
std::string to_csv(const profile::Report& report, std::string_view table);

}  // namespace copse::reporting
