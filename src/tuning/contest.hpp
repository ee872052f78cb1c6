// Finds the candidates that are faster than the defaults, on a machine whose speed keeps changing.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace copse::tuning {

struct Contest {
  // The seconds of one call by a candidate. Number 0 is the defaults.
  std::function<double(std::size_t candidate)> time;
  // Whether the contest has used up its share of the budget.
  std::function<bool()> is_overdue;
  std::size_t candidates = 1;

  struct Result {
    // For each candidate the defaults' time over its own, or 0 unless it has clearly won.
    std::vector<double> gains;
    bool is_decided;  // false if time ran out on a candidate that might have won
  };

  // Ranks that get the same answers from the two functions make the same calls.
  Result run() const;
};

}  // namespace copse::tuning
