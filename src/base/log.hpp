#pragma once

#include <string_view>

namespace copse {

// Writes "copse: MESSAGE" to standard error in one piece, so that ranks' lines do not interleave.
void notice(std::string_view message) noexcept;

}  // namespace copse
