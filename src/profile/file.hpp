// The profile file, as docs/profile-format.md describes it. Ranks pass each other the same text.
#pragma once

#include <string>
#include <string_view>

#include "copse/profile.hpp"

namespace copse::profile {

std::string to_json(const Report& report);

// Throws a setting fault that says what is wrong with the text.
Report from_json(std::string_view text);

}  // namespace copse::profile
