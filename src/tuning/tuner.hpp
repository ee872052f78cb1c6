#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/dispatcher.hpp"
#include "tuning/findings.hpp"
#include "tuning/plan.hpp"

namespace copse::tuning {

struct Options {
  std::vector<Target> plan;
  double seconds = 0;
  // Has the MPI run a collective on doubles, which a reduction sums, among this rank's team of so
  // many ranks.
  std::function<void(const coll::Collective&, int ranks)> call_mpi;
  // Hears what share of the work is behind.
  std::function<void(double share)> on_progress;
};

// Times every candidate against the defaults, whatever rules the runtime has. For a target of fewer
// ranks than `world`, consecutive ranks form teams that call at the same time. Collective, and all
// ranks get the same findings. If time runs out, the last targets lack.
Findings tune(runtime::Runtime& runtime, runtime::Dispatcher& world, const Options& options);

// The empty rule, which stands for the defaults, and then all others that are worth a try.
std::vector<std::string> rules_to_try(const coll::Selector& selector, Op op, const Nodes& nodes);

}  // namespace copse::tuning
