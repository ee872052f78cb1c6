#include "coll/cost_model.hpp"

#include <algorithm>
#include <bit>

namespace copse::coll {
namespace {

constexpr double gigabit = 1e9 / 8;

// Nominal figures for the hardware that each provider usually runs on.
Link usual_link(std::string_view provider) {
  if (provider.starts_with("cxi")) return {2e-6, 200 * gigabit};
  if (provider.starts_with("verbs")) return {2e-6, 100 * gigabit};
  if (provider.starts_with("efa")) return {15e-6, 100 * gigabit};
  return {10e-6, 10 * gigabit};
}

// Shorter segments would be mostly header. Longer ones would let a reduction on very many ranks
// take more than 32 MiB.
constexpr std::size_t least_segment_bytes = 4 * kib;
constexpr std::size_t most_segment_bytes = 256 * kib;

}  // namespace

CostModel CostModel::of(const Settings& settings, std::string_view provider) {
  const Link usual = usual_link(provider);
  return {{settings.latency_seconds.value_or(usual.latency_seconds),
           settings.bytes_per_second.value_or(usual.bytes_per_second)}};
}

double CostModel::seconds(const Algorithm& algorithm, const Call& call) const {
  Cost cost = algorithm.cost(call);
  if (call.nodes->count() == 1) return node.seconds(cost.path) + node.seconds(cost.path_in_node);
  // A node's link serves all its ranks, unless only a leader uses it, or only the root is busy.
  const bool is_root_bound = traits(call.op).rooted && traits(call.op).shape != Shape::vector;
  if (!algorithm.is_hierarchical && !is_root_bound) {
    const int sharers =
        cost.is_between_neighbours ? call.nodes->most_runs() : call.nodes->largest();
    cost.path = {sharers * cost.path.messages, sharers * cost.path.bytes};
  }
  // One steady stream fills a link. Changing partners leaves a tenth idle, or more (bench/cluster
  // wire).
  if (!cost.is_between_neighbours && call.nodes->count() > 2)
    cost.path.bytes += cost.path.bytes / 10;
  return std::max(network.seconds(cost.path), node.seconds(cost.work_in_node)) +
         node.seconds(cost.path_in_node);
}

Plan CostModel::settle(const Algorithm& algorithm, Parameters parameters, Call call) const {
  if (parameters.segment_bytes != Parameters::automatic) return {&algorithm, parameters};
  call.parameters = parameters;
  const auto seconds_with = [&](std::size_t segment_bytes) {
    call.parameters.segment_bytes = segment_bytes;
    return seconds(algorithm, call);
  };
  std::size_t bytes =
      std::bit_ceil(std::clamp(call.bytes, least_segment_bytes, most_segment_bytes));
  // The optimum is flat, and a shorter segment loses less if the link is slower than assumed.
  for (double best = bytes > least_segment_bytes ? seconds_with(bytes) : 0;
       bytes > least_segment_bytes; bytes /= 2) {
    const double shorter = seconds_with(bytes / 2);
    if (shorter > 1.05 * best) break;
    best = std::min(best, shorter);
  }
  parameters.segment_bytes = bytes;
  return {&algorithm, parameters};
}

}  // namespace copse::coll
