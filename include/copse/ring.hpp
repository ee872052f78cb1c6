#pragma once

#include <cstdint>

namespace copse {

// Ranks in a circle, seen from one of them.
struct Ring {
  int ranks;
  int origin;

  // Any distance will do, negative or longer than the ring.
  constexpr int ahead(std::int64_t distance) const {
    const auto rank = static_cast<int>((origin + distance) % ranks);
    return rank < 0 ? rank + ranks : rank;
  }
  constexpr int behind(std::int64_t distance) const { return ahead(-distance); }
  constexpr int next() const { return ahead(1); }
  constexpr int previous() const { return behind(1); }

  // How far ahead `rank` is.
  constexpr int position(int rank) const {
    return rank >= origin ? rank - origin : rank - origin + ranks;
  }
};

}  // namespace copse
