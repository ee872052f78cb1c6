#pragma once

#include <functional>
#include <vector>

#include "runtime/dispatcher.hpp"

namespace copse::tuning {

// The seconds since `began` on the rank for which that is longest. Collective.
double longest_since(Clock::time_point began, runtime::Dispatcher& world);

// Calls of one collective on doubles, timed as bench/colltime.c does it.
class Workload : Immovable {
 public:
  // All blocks have `bytes`, in the v forms too. The calls are among so many `ranks`, or all.
  Workload(Op op, std::size_t bytes, runtime::Dispatcher& world, int ranks = 0);

  // Rewrites the input as a program would, lets the ranks meet, and hands `run` that many calls,
  // each with the next root. Collective, and all ranks get the slowest one's time.
  double seconds_per_call(int calls, const std::function<void(const coll::Collective&)>& run);

 private:
  runtime::Dispatcher& world_;
  int ranks_;
  std::vector<std::size_t> starts_;
  std::vector<double> input_;
  std::vector<double> output_;
  coll::Collective call_;
};

}  // namespace copse::tuning
