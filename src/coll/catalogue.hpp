#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "copse/algorithm.hpp"

namespace copse::coll {

// Everything that a rule can name: the schedules, `shm`, `auto` and `mpi`.
class Catalogue {
 public:
  // The built-in algorithms.
  Catalogue();
  // The built-in algorithms, and those of the plug-ins that the settings name. Throws a setting
  // fault.
  explicit Catalogue(const Settings& settings);

  std::span<const Algorithm> of(Op op) const { return algorithms_[index(op)]; }

  // Throws a setting fault that lists the choices.
  const Algorithm& find(Op op, std::string_view name) const;

 private:
  void add_plugin(const std::string& path);

  PerOp<std::vector<Algorithm>> algorithms_;
};

// The built-in rules of a collective, in the users' grammar. The last serves every call.
constexpr std::string_view default_rules(Op op) {
  // In shared memory all ranks keep step, which calls that skip empty blocks must not. See
  // leniency.hpp.
  const bool skips_empty_blocks =
      is_among_neighbors(op) || op == Op::scatterv || op == Op::gatherv || op == Op::alltoallw;
  // In a scan in shared memory, the last rank reads the vectors of all the others.
  if (is_scan(op)) return "shm@-8,shm:0-256@-64,auto";
  return skips_empty_blocks ? "auto" : "shm,auto";
}

}  // namespace copse::coll
