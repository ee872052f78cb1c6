#pragma once

#include <string>
#include <string_view>

#include "copse/profile.hpp"

namespace copse::reporting {

// One HTML page that needs no other file. Its script only sorts tables.
std::string to_page(const profile::Report& report, std::string_view title);

}  // namespace copse::reporting
