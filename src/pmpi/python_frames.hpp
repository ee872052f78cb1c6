#pragma once

#include <cstddef>
#include <span>

namespace copse::pmpi {

// For a thread that Python has called from. Fills in its innermost lines, as frames of
// profile/stacks.hpp, and returns how many. It takes the interpreter's lock meanwhile.
std::size_t find_python_frames(std::span<const void*> frames);

}  // namespace copse::pmpi
