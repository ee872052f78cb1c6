// How long an algorithm should take. All ranks must choose alike, so it uses only settings, and the
// job's verdict on the kernel's copy.
#pragma once

#include <array>
#include <limits>
#include <string_view>

#include "base/settings.hpp"
#include "base/topology.hpp"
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

// A node's shared memory. The times of a step, of a flag and of a copy are those of bench/micro,
// rounded. The rest are nominal figures for a server with two sockets.
struct NodeModel {
  double seconds(const MemoryCost& cost, int ranks) const;

  // From the end of one rank's step to the start of its reader's, if the two share this domain.
  double hop_seconds(Domain domain) const {
    return step_seconds + line_seconds.at(static_cast<std::size_t>(domain));
  }
  // What a copy through the kernel takes beyond a plain one.
  double pull_seconds(std::size_t bytes) const {
    return system_call_seconds +
           (kernel_copy_weight - 1) * static_cast<double>(bytes) / core_bytes_per_second;
  }
  // Where that pays, it takes about as long as one copy between cores (bench/micro on the Xeon).
  void assume_fast_kernel_copy() { kernel_copy_weight = 1; }

  double step_seconds = 120e-9;
  std::array<double, all_domains.size()> line_seconds{50e-9, 100e-9, 130e-9, 250e-9};
  double flag_seconds = 25e-9;  // for each of several flags, whose misses overlap
  double core_bytes_per_second = 10e9;
  double kernel_copy_weight = 4;  // the copies by a core that one through the kernel is worth
  double system_call_seconds = 1e-6;
  bool may_pull = true;
  // Into all caches of a NUMA node, and into a socket from the others.
  double numa_bytes_per_second = 80e9;
  double socket_bytes_per_second = 100e9;
  // Where ranks share cores, each hop waits for the scheduler to go round them.
  double switch_seconds = 2e-6;
  int ranks_per_core = 1;
};

// An algorithm with all its parameters settled.
struct Plan {
  const Algorithm* algorithm = nullptr;
  Parameters parameters{};
  // On this rank the executor ignores the window. The schedule, which all ranks share, keeps it.
  bool opens_all_rounds = false;
  // So many of this rank's blocks have left already (coll/direct.hpp).
  int sent_blocks = 0;
  static constexpr int all_blocks = std::numeric_limits<int>::max();
};

struct CostModel {
  // The settings' latency and bandwidth, or where they have none, those usual for the provider.
  static CostModel of(const Settings& settings, std::string_view provider, int ranks_per_core = 1);

  double seconds(const Algorithm& algorithm, const Call& call) const {
    return seconds(algorithm, call, algorithm.cost(call));
  }
  double seconds(const Algorithm& algorithm, const Call& call, Cost cost) const;
  // Infinite if the algorithm would take too much scratch memory.
  double seconds_if_affordable(const Algorithm& algorithm, const Call& call) const;

  // Replaces an automatic segment by the best for this call.
  Plan settle(const Algorithm& algorithm, Parameters parameters, Call call) const;

  Link network;
  // Messages through shared memory, roughly (bench/race with a schedule forced).
  Link node{.latency_seconds = 0.5e-6, .bytes_per_second = 4e9};
  NodeModel memory{};
};

}  // namespace copse::coll
