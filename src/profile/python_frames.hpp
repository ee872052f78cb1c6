#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace copse::profile {

// For a thread that Python has called from. Fills in its innermost lines, as frames of
// profile/stacks.hpp, and returns how many. It takes the interpreter's lock meanwhile. Lines in
// files whose paths start with `library` are passed over, unless that is empty.
std::size_t find_python_frames(std::span<const void*> frames, std::string_view library = {});

}  // namespace copse::profile
