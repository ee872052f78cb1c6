// A *site* is one pointer that tells where a call is made: a return address, or what one of the
// functions here returns. So the counters and the watchdog need not know how much it stands for.
// Their memory is bounded, and lasts as long as the process. Thread-safe.
#pragma once

#include <cstddef>
#include <span>

#include "copse/profile.hpp"

namespace copse::profile {

constexpr std::size_t most_stack_depth = 8;

// Of a call and its callers, the innermost first. Once there is no more room, it leaves those out.
const void* site_of_stack(std::span<const void* const> frames);
// The frames of such a site, or else the site alone.
std::span<const void* const> frames_of(const void* const& site);

// A frame that has no address, such as a line of a script. Null once there is no more room.
const void* frame_of_line(Site line);
// The way back. Null for any other frame.
const Site* line_of(const void* frame);

}  // namespace copse::profile
