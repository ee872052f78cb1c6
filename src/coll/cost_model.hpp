// How long an algorithm should take. It uses only settings, never a measurement, so that all ranks
// and all runs choose alike.
#pragma once

#include <string_view>

#include "base/settings.hpp"
#include "copse/algorithm.hpp"

namespace copse::coll {

// A message keeps its sender's and its receiver's link busy for the latency plus its bytes' time.
struct Link {
  double latency_seconds;
  double bytes_per_second;

  double seconds(Path path) const {
    return latency_seconds * static_cast<double>(path.messages) +
           static_cast<double>(path.bytes) / bytes_per_second;
  }
};

// An algorithm with all its parameters settled.
struct Plan {
  const Algorithm* algorithm = nullptr;
  Parameters parameters{};
  // On this rank the executor ignores the window. The schedule, which all ranks share, keeps it.
  bool opens_all_rounds = false;
};

struct CostModel {
  // The settings' latency and bandwidth, or where they have none, those usual for the provider.
  static CostModel of(const Settings& settings, std::string_view provider);

  double seconds(const Algorithm& algorithm, const Call& call) const;

  // Replaces an automatic segment by the best for this call.
  Plan settle(const Algorithm& algorithm, Parameters parameters, Call call) const;

  Link network;
  // Messages through shared memory, roughly (bench/race with a schedule forced).
  Link node{.latency_seconds = 0.5e-6, .bytes_per_second = 5e9};
};

}  // namespace copse::coll
