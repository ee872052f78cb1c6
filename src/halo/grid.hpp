#pragma once

#include <optional>
#include <span>
#include <vector>

#include "copse/distribution.hpp"

namespace copse::halo {

// A validated distribution, as a Cartesian grid of ranks.
class Grid {
 public:
  // Throws an argument fault that names the dimension.
  explicit Grid(Distribution distribution);

  const std::vector<Axis>& axes() const { return distribution_.axes; }
  // The axes' numbers, from the one that varies fastest in memory.
  std::vector<std::size_t> memory_order() const;

  Subdomain subdomain(int rank) const;
  // The rank that is `steps[i]` away along each axis i. Empty past the end of a non-periodic axis.
  std::optional<int> neighbor(int rank, std::span<const int> steps) const;

 private:
  std::vector<int> coordinates(int rank) const;

  Distribution distribution_;  // with all blocks spelled out
  int ranks_ = 1;
};

}  // namespace copse::halo
