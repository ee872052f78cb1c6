#pragma once

#include <algorithm>
#include <chrono>

namespace copse::pytorch {

using Milliseconds = std::chrono::milliseconds;

// A longer one would overflow the clocks, which count nanoseconds.
constexpr Milliseconds longest_timeout = std::chrono::years(100);

// A group's timeout as copse takes it, where zero is no limit. A negative one is no limit too,
// since Python's timedelta.max arrives as one.
inline Milliseconds bounded(std::chrono::duration<double> timeout) {
  return std::chrono::round<Milliseconds>(
      std::clamp<std::chrono::duration<double>>(timeout, {}, longest_timeout));
}

}  // namespace copse::pytorch
