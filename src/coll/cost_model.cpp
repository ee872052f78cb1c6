#include "coll/cost_model.hpp"

#include <algorithm>
#include <bit>
#include <limits>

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

// A relay may need far more memory than its own buffers take, which no program has allowed for.
constexpr std::size_t most_scratch_bytes = 32 * mib;

// Smaller pieces let a reader start sooner, which counts only where it has nothing else to do.
// Between distant cores a round takes as long as copying 8 KiB (bench/race, 16 KiB to 1 MiB), and
// where ranks share cores far longer.
std::size_t shared_segment_bytes(const NodeModel& model, const Call& call) {
  const bool has_idle_readers = call.op == Op::bcast || call.op == Op::reduce || is_scan(call.op);
  if (model.ranks_per_core > 1 || (!has_idle_readers && call.bytes < most_published_bytes))
    return most_published_bytes;
  if (!has_idle_readers || call.bytes >= mib) return 64 * kib;
  return call.bytes < 64 * kib ? 16 * kib : 32 * kib;
}

}  // namespace

double NodeModel::seconds(const MemoryCost& cost, int ranks) const {
  if (cost.pulled_bytes > 0 && !may_pull) return std::numeric_limits<double>::infinity();
  const auto work = [&](std::size_t flags, std::size_t bytes, std::size_t pulled_bytes) {
    const double copied =
        static_cast<double>(bytes) + kernel_copy_weight * static_cast<double>(pulled_bytes);
    return flag_seconds * static_cast<double>(flags) + copied / core_bytes_per_second;
  };
  const int cores = std::max(ranks / ranks_per_core, 1);
  const double hop =
      ranks_per_core > 1 ? ranks_per_core * switch_seconds : hop_seconds(Domain::socket);
  const double path = work(cost.flags, cost.bytes, cost.pulled_bytes);
  const double share = work(cost.all_flags, cost.all_bytes, cost.all_pulled_bytes) / cores;
  // On a shared core, the rank on the longest path also waits while others work.
  const double busy =
      ranks_per_core > 1 ? std::max(path, path + share - path / cores) : std::max(path, share);
  // A quarter of those enter each of two sockets.
  const double crossing = static_cast<double>(cost.crossing_bytes) / 4 / socket_bytes_per_second;
  const double entry = cost.pulled_bytes > 0 ? system_call_seconds : 0;
  return hop * static_cast<double>(cost.hops) + entry + std::max(busy, crossing);
}

CostModel CostModel::of(const Settings& settings, std::string_view provider, int ranks_per_core) {
  const Link usual = usual_link(provider);
  CostModel model{{settings.latency_seconds.value_or(usual.latency_seconds),
                   settings.bytes_per_second.value_or(usual.bytes_per_second)}};
  model.memory.ranks_per_core = ranks_per_core;
  model.memory.may_pull = settings.single_copy != SingleCopy::never;
  if (settings.single_copy == SingleCopy::always) model.memory.assume_fast_kernel_copy();
  if (ranks_per_core == 1) return model;
  // A message also waits until its receiver has a core.
  const double turn_seconds = ranks_per_core * model.memory.switch_seconds;
  model.node.latency_seconds += turn_seconds;
  if (!settings.latency_seconds) model.network.latency_seconds += turn_seconds;
  return model;
}

double CostModel::seconds_if_affordable(const Algorithm& algorithm, const Call& call) const {
  const Cost cost = algorithm.cost(call);
  return cost.scratch_bytes <= most_scratch_bytes ? seconds(algorithm, call, cost)
                                                  : std::numeric_limits<double>::infinity();
}

double CostModel::seconds(const Algorithm& algorithm, const Call& call, Cost cost) const {
  const int size = call.nodes->largest();
  const double exposed = node.seconds(cost.path_in_node) + memory.seconds(cost.memory, size);
  double overlapped = memory.seconds(cost.overlapped_memory, size);
  if (call.nodes->count() == 1) return node.seconds(cost.path) + exposed + overlapped;
  if (algorithm.lengths != Algorithm::Lengths::own)
    cost.path.messages += log_up(call.nodes->count());
  // A node's link serves all its ranks, unless only a leader uses it, or only the root is busy.
  const bool is_root_bound = traits(call.op).rooted && traits(call.op).shape != Shape::vector;
  if (!algorithm.is_hierarchical && !is_root_bound) {
    if (size > 1) overlapped = node.seconds(cost.path);  // most of its messages stay in their nodes
    const int sharers =
        cost.is_between_neighbours ? call.nodes->most_runs() : call.nodes->largest();
    cost.path = {sharers * cost.path.messages, sharers * cost.path.bytes};
  }
  // One steady stream fills a link. Changing partners leaves a tenth idle, or more (bench/cluster
  // wire).
  if (!cost.is_between_neighbours && call.nodes->count() > 2)
    cost.path.bytes += cost.path.bytes / 10;
  return std::max(network.seconds(cost.path), overlapped) + exposed;
}

Plan CostModel::settle(const Algorithm& algorithm, Parameters parameters, Call call) const {
  if (parameters.segment_bytes != Parameters::automatic) return {&algorithm, parameters};
  if (algorithm.sharing == Algorithm::Sharing::in_one_node) {
    parameters.segment_bytes = shared_segment_bytes(memory, call);
    return {&algorithm, parameters};
  }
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
