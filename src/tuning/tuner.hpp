#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/dispatcher.hpp"
#include "tuning/findings.hpp"

namespace copse::tuning {

// Those whose calls differ only in one length.
constexpr bool is_tunable(Op op) { return has_equal_blocks(op); }

struct Options {
  std::vector<Op> ops;
  double seconds = 0;
  std::size_t most_bytes = 0;
  // Has the MPI run a collective on doubles, which a reduction sums.
  std::function<void(const coll::Collective&)> call_mpi;
  // Hears what share of the work is behind.
  std::function<void(double share)> on_progress;
};

// Times every candidate against the defaults, on all ranks of `world` and whatever rules the
// runtime has. Collective, and all ranks get the same findings. If time runs out, the longest cells
// lack.
Findings tune(runtime::Runtime& runtime, runtime::Dispatcher& world, const Options& options);

// The empty rule, which stands for the defaults, and then all others that are worth a try.
std::vector<std::string> rules_to_try(const coll::Group& group, Op op);

}  // namespace copse::tuning
