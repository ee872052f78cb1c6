#pragma once

#include <cstddef>
#include <cstring>

#include "copse/arithmetic.hpp"

namespace copse::datav {

// Gives `use` a function that copies `bytes`. A short length is one step of a power of two, or two
// that overlap, which is 2 to 10 times faster than a call of memcpy (bench/micro).
template <std::size_t Step = 1>
void with_copier(std::size_t bytes, auto use) {
  using Source = const std::byte*;
  if constexpr (Step > cache_line_bytes) {
    use([bytes](std::byte* to, Source from) { std::memcpy(to, from, bytes); });
  } else if (bytes >= 2 * Step) {
    with_copier<2 * Step>(bytes, use);
  } else if (bytes == Step) {
    use([](std::byte* to, Source from) { std::memcpy(to, from, Step); });
  } else if (bytes > Step) {
    use([last = bytes - Step](std::byte* to, Source from) {
      std::memcpy(to, from, Step);
      std::memcpy(to + last, from + last, Step);
    });
  }
}

}  // namespace copse::datav
