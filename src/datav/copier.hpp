#pragma once

#include <algorithm>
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

// For chunks whose lengths vary. Those of one to four words take the same path, since a branch on
// an irregular length is mispredicted.
[[gnu::always_inline]] inline void copy_chunk(std::byte* to, const std::byte* from,
                                              std::size_t bytes) {
  constexpr std::size_t word = 8;
  if (bytes - word > 3 * word) return with_copier(bytes, [&](auto copier) { copier(to, from); });
  const std::size_t last = bytes - word;
  for (const std::size_t at :
       {std::size_t{0}, std::min(word, last), std::min(2 * word, last), last})
    std::memcpy(to + at, from + at, word);
}

}  // namespace copse::datav
