// The rule grammar: algorithm[/parameter=value...][:bytes][@ranks], separated by commas.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coll/catalogue.hpp"

namespace copse::coll {

// Both ends are included.
struct Range {
  std::size_t least = 0;
  std::size_t most = std::numeric_limits<std::size_t>::max();

  bool contains(std::size_t value) const { return value >= least && value <= most; }
  bool operator==(const Range&) const = default;
};

struct Rule {
  const Algorithm* algorithm = nullptr;
  Parameters parameters{};
  Range bytes{};
  Range ranks{};
};

// Throws a setting fault that names what is wrong and the choices.
std::vector<Rule> parse_rules(const Catalogue& catalogue, Op op, std::string_view text);

// One spelling for each meaning, which parse_rules reads.
std::string format_rules(std::span<const Rule> rules);

// The parameters that an algorithm takes, with these values: "radix=4 window=8".
std::string format_parameters(const Algorithm& algorithm, const Parameters& values);

}  // namespace copse::coll
