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

  // Any collective but those among neighbours has it.
  const Algorithm& shm_flat(Op op) const { return of(op).front(); }

  // For a scatter, gather or alltoall: the one that sends each block straight to its rank.
  const Algorithm& direct(Op op) const {
    return find(op, family(op) == Op::alltoall ? "pairwise" : "linear");
  }

  // Throws a setting fault that lists the choices.
  const Algorithm& find(Op op, std::string_view name) const;

 private:
  void add_plugin(const std::string& path);

  PerOp<std::vector<Algorithm>> algorithms_;
};

// Whether an empty block must hold up neither of its ranks (see leniency.hpp). An algorithm that
// first finds the longest block makes all ranks wait, so only a rule selects it for these.
constexpr bool skips_empty_blocks(Op op) {
  return is_among_neighbors(op) || op == Op::scatterv || op == Op::gatherv || op == Op::alltoallw;
}

// The built-in rules of a collective, in the users' grammar. The last serves every call.
constexpr std::string_view default_rules(Op op) {
  if (op == Op::alltoallv) return "pairwise@-4,shm,auto";  // so few gain nothing from measuring
  return skips_empty_blocks(op) ? "auto" : "shm,auto";
}

}  // namespace copse::coll
