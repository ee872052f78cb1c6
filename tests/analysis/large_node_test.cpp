// The default algorithms on nodes that are too large to time here, counted in simulation.
#include <fmt/ranges.h>

#include "analysis/simulation.hpp"
#include "coll/selector.hpp"
#include "support/checks.hpp"
#include "trees/levels.hpp"

namespace copse::test {
namespace {

using namespace analysis;

// Caches of 8 cores, and NUMA nodes of 16.
struct Machine {
  explicit Machine(int count)
      : ranks(count),
        cores(Topology::cores_of(fmt::format("pack:2 numa:{} l3:2 core:8 pu:1", count / 32))),
        nodes(nodes_of_size(count, count)),
        levels(trees::levels_of(nodes.by_node(), cores)) {}

  struct Outcome : SimulationResult {
    std::string_view algorithm;
  };

  Outcome run_default(Op op, std::size_t bytes) const {
    const coll::Plan plan = selector
                                .choose({.op = op,
                                         .ranks = ranks,
                                         .bytes = bytes,
                                         .element_bytes = 8,
                                         .nodes = &nodes,
                                         .levels = &levels})
                                .plan;
    const SimulatedJob job({.plan = plan,
                            .node_labels = nodes_of_size(ranks, ranks),
                            .bytes = bytes,
                            .element_bytes = traits(op).reduces ? 8U : 1U,
                            .localities = cores});
    return {simulate(job, selector.model()), plan.algorithm->name};
  }

  int ranks;
  std::vector<Locality> cores;
  Nodes nodes;
  Levels levels;
  coll::Selector selector{Settings::load({})};
};

// The soonest that a rank can have heard from `ranks`, if each flag keeps it busy for a while and
// arrives a hop after it was raised (Bar-Noy and Kipnis's postal model).
double fan_in_seconds(const coll::NodeModel& model, int ranks) {
  const auto hop = static_cast<std::size_t>(model.hop_seconds(Domain::cache) / model.flag_seconds);
  std::vector<int> heard(hop, 1);
  while (heard.back() < ranks) heard.push_back(heard.back() + heard[heard.size() - hop]);
  return model.flag_seconds * static_cast<double>(heard.size() - 1);
}

// No algorithm is faster in the simulation's model. docs/algorithms.md explains the three terms.
double lower_bound_seconds(const coll::NodeModel& model, Op op, int ranks, std::size_t bytes) {
  const double p = ranks;
  const bool is_from_root = op == Op::bcast || op == Op::scatter;
  const double latency =
      std::max(model.hop_seconds(Domain::node), is_from_root ? 0 : fan_in_seconds(model, ranks));
  double copied = 0;    // by the busiest core, in units of `bytes`
  double entering = 0;  // the two caches of the busiest NUMA node, likewise
  switch (family(op)) {
    case Op::bcast: copied = 1, entering = 2; break;
    case Op::scatter: copied = 4, entering = 16; break;
    case Op::gather: copied = p, entering = p - 8; break;
    case Op::allgather: copied = p + 1, entering = 2 * (p - 8); break;
    case Op::alltoall: copied = 2 * p - 1, entering = 16 * (p - 8); break;
    case Op::reduce: copied = 2 * (p - 1) / p, entering = 1; break;
    case Op::reduce_scatter: copied = 2 * (p - 1), entering = 2 * (p - 8); break;
    default: copied = 3 * (p - 1) / p, entering = 2; break;
  }
  const auto amount = static_cast<double>(bytes);
  const double across = op == Op::alltoall ? p * p / 4 : 0;  // into a socket
  return std::max({latency, across * amount / model.socket_bytes_per_second,
                   copied * amount / model.core_bytes_per_second,
                   entering * amount / model.numa_bytes_per_second});
}

// For a short, a medium and a long call: the most that the default may take over the lower bound.
// The aim is 1.5. docs/performance.md says what limits the others.
struct Allowance {
  Op op;
  std::array<double, 3> ratios;
};
constexpr std::array allowances{Allowance{Op::barrier, {2.5}},
                                Allowance{Op::bcast, {1.5, 2.3, 1.5}},
                                Allowance{Op::scatter, {1.6, 37, 3.3}},
                                Allowance{Op::gather, {10.5, 1.6, 1.5}},
                                Allowance{Op::allgather, {2.3, 1.5, 1.5}},
                                Allowance{Op::alltoall, {11, 1.5, 1.5}},
                                Allowance{Op::reduce, {1.7, 2.2, 1.7}},
                                Allowance{Op::allreduce, {2.3, 1.55, 1.5}},
                                Allowance{Op::reduce_scatter_block, {10.5, 3.3, 3.3}},
                                Allowance{Op::scan, {3.3, 8.8, 4.3}}};

// Of the vector, or of one block. All blocks of a long call make 1 MiB.
std::array<std::size_t, 3> lengths_for(Op op, int ranks) {
  if (op == Op::barrier) return {};
  if (traits(op).shape == Shape::vector) return {8, 16 * kib, mib};
  return {8, 512, op == Op::scatter ? 16 * kib : mib / ranks};
}

void check_counts(Op op, int ranks, std::size_t bytes, const MemoryCounts& counts) {
  const bool is_vector =
      op == Op::barrier || op == Op::bcast || op == Op::reduce || op == Op::allreduce;
  if (bytes <= 8 && (is_vector || op == Op::allgather)) CHECK(counts.most_flags <= 32);
  if (bytes <= 8) CHECK(counts.hops <= static_cast<std::size_t>(log_up(ranks)));
  if (op == Op::bcast) CHECK(counts.crossing_bytes.back() == bytes);
  if (bytes < mib || !traits(op).reduces) return;
  // All ranks are busy, and none has more than four vectors' worth to do.
  CHECK(counts.most_bytes <= 4 * bytes);
  CHECK(counts.least_bytes >= 3 * bytes / 2);
  // A cache's sum leaves it once, and the total enters it once.
  if (is_vector) CHECK(counts.crossing_bytes.front() <= 2 * bytes * ranks / 8);
}

}  // namespace

TEST_CASE(
    "on nodes of 64 to 256 ranks, the defaults poll few flags, share the work and near the bound") {
  for (const int ranks : {64, 128, 256}) {
    const Machine machine(ranks);
    for (const auto& [op, ratios] : allowances) {
      for (std::size_t length = 0; length < ratios.size() && ratios.at(length) > 0; ++length) {
        const std::size_t bytes = lengths_for(op, ranks).at(length);
        const Machine::Outcome outcome = machine.run_default(op, bytes);
        const MemoryCounts& counts = outcome.memory;
        const double ratio = outcome.seconds /
                             lower_bound_seconds(machine.selector.model().memory, op, ranks, bytes);
        INFO(fmt::format(
            "{} of {} bytes on {} ranks by {}: {:.2f} us, {} flags, {} hops, {} bytes copied, {} "
            "crossing",
            name(op), bytes, ranks, outcome.algorithm, outcome.seconds * 1e6, counts.most_flags,
            counts.hops, counts.most_bytes, fmt::join(counts.crossing_bytes, "/")));
        CHECK(ratio >= 0.999);
        CHECK(ratio <= ratios.at(length));
        check_counts(op, ranks, bytes, counts);
      }
    }
  }
}

}  // namespace copse::test
