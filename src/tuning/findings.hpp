// What tuning has measured, and the config file that follows from it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coll/cost_model.hpp"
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

// One collective on communicators of one size.
struct Subject {
  Op op;
  int ranks;
  bool spans_nodes = false;

  auto operator<=>(const Subject&) const = default;
};

struct Findings {
  int ranks = 0;
  int nodes = 1;
  std::map<Subject, std::vector<Cell>> cells{};  // from the shortest up
  std::optional<coll::Link> link{};              // between nodes
};

// A candidate, and the lengths for which it replaces the defaults.
struct Stretch {
  std::string rule;
  std::size_t least_bytes;
  std::size_t most_bytes;
  double least_gain;
  double most_gain;
};

// A candidate gets the lengths between two neighbouring cells only if it has won both. So no rule
// reaches beyond what was measured, and a lone win counts as noise, unless there is only one cell.
std::vector<Stretch> stretches(std::span<const Cell> cells);

// How every file begins that tuning writes.
inline constexpr std::string_view config_heading = "# Written by `copse tune`";

// Each rule holds only for communicators of its subject's size.
std::string to_config(const Findings& findings);

}  // namespace copse::tuning
