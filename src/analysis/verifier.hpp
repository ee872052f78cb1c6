#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/flaw.hpp"
#include "copse/algorithm.hpp"

namespace copse::analysis {

// Every rank count up to this gets many scenarios. Larger ones are sampled, with few.
constexpr int thorough_ranks = 64;
constexpr int default_most_ranks = 4096;
constexpr int most_ranks_in_node = 257;

// The rank counts to verify, up to `most`. They start at 2, because on one rank no schedule runs.
std::vector<int> rank_counts(int most);

struct Verdict {
  int scenarios = 0;
  std::optional<Flaw> flaw;  // the first that was found
  std::string scenario;      // the one in which the flaw showed
};

// Runs a schedule on symbols, and checks every property in flaw.hpp.
Verdict verify(const Algorithm& algorithm, std::span<const int> counts);

}  // namespace copse::analysis
