// What tuning has measured, and the config file that follows from it.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "copse/op.hpp"

namespace copse::tuning {

// A candidate that has beaten the defaults by more than the noise.
struct Win {
  std::string rule;  // without ranges
  double gain = 1;   // the defaults' time over its own
};

// One collective at one length.
struct Cell {
  std::size_t bytes = 0;
  std::vector<Win> wins;
  bool is_decided = true;  // false if time ran out
};

// Each collective's cells, from the shortest up and without gaps.
using Findings = PerOp<std::vector<Cell>>;

// A candidate, and the lengths for which it replaces the defaults.
struct Stretch {
  std::string rule;
  std::size_t least_bytes;
  std::size_t most_bytes;
  double least_gain;
  double most_gain;
};

// A candidate gets the lengths between two cells only if it has won both. So no rule reaches
// beyond what was measured, and a lone win counts as noise, unless there is only one cell.
std::vector<Stretch> stretches(std::span<const Cell> cells);

// How every file begins that tuning writes.
inline constexpr std::string_view config_heading = "# Written by `copse tune`";

// Its rules hold for communicators of `ranks` ranks only.
std::string to_config(const Findings& findings, int ranks, int nodes);

}  // namespace copse::tuning
