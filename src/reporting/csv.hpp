#pragma once

#include <string>
#include <string_view>

#include "copse/profile.hpp"

namespace copse::reporting {

// One of the profile's tables, under the name and with the fields that it has in the JSON file.
std::string to_csv(const profile::Report& report, std::string_view table);

}  // namespace copse::reporting
