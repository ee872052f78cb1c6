#include "tuning/plan.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "copse/arithmetic.hpp"
#include "profile/label.hpp"
#include "profile/report.hpp"

namespace copse::tuning {
namespace {

// Bounds a rank's two buffers where each holds a block for every rank.
constexpr std::size_t most_buffer_bytes = 128 * mib;
// Of a profile's time. The rest is spread over many calls, and would only use up the budget.
constexpr double planned_share = 0.95;

bool fits(const Target& target, std::size_t most_bytes) {
  const int blocks = traits(target.op).shape == Shape::vector ? 1 : target.ranks;
  return target.bytes >= sizeof(double) &&
         target.bytes <= std::min(most_bytes, most_buffer_bytes / blocks);
}

std::optional<Op> op_named(const std::string& name, std::span<const Op> ops) {
  for (const Op op : ops) {
    for (const Form form : {Form::blocking, Form::nonblocking, Form::persistent}) {
      if (profile::name(op, form) == name) return op;
    }
  }
  return {};
}

// A rule needs two lengths that it has won, so a size class is timed at both its ends.
std::vector<Target> targets_for(const Target& shortest, std::size_t most_bytes) {
  if (shortest.op == Op::barrier) return {{Op::barrier, shortest.ranks, 0}};
  std::vector<Target> targets;
  for (const std::size_t factor : {1, 2, 4}) {
    const Target target{shortest.op, shortest.ranks, factor * shortest.bytes};
    if (shortest.bytes <= most_bytes && fits(target, most_bytes)) targets.push_back(target);
  }
  return targets;
}

// Each target has the first length of a size class. A row that mixes sizes of communicators is left
// out, unless their mean is whole.
std::vector<std::pair<double, Target>> heaviest_classes(const profile::Report& report,
                                                        std::span<const Op> ops,
                                                        std::size_t most_bytes) {
  std::map<std::tuple<Op, int, std::size_t>, double> seconds;
  for (const auto& [key, block] : report.blocks) {
    const std::optional<Op> op = op_named(key.op, ops);
    if (!op || block.calls == 0 || block.participants % block.calls != 0) continue;
    const std::uint64_t ranks = block.participants / block.calls;
    if (ranks < 2 || std::cmp_greater(ranks, report.ranks)) continue;
    seconds[{*op, ranks, std::bit_floor(key.size_class)}] +=
        std::max(profile::transfer_seconds(block), 0.0);
  }
  std::vector<std::pair<double, Target>> classes;
  for (const auto& [key, weight] : seconds) {
    const auto [op, ranks, bytes] = key;
    if (!targets_for({op, ranks, bytes}, most_bytes).empty())
      classes.emplace_back(weight, Target{op, ranks, bytes});
  }
  std::ranges::stable_sort(classes, std::greater(), &std::pair<double, Target>::first);
  return classes;
}

}  // namespace

std::vector<Target> plan_all(std::span<const Op> ops, int ranks, std::size_t most_bytes) {
  std::vector<Target> plan;
  if (std::ranges::count(ops, Op::barrier) > 0) plan.push_back({Op::barrier, ranks, 0});
  for (std::size_t bytes = sizeof(double); bytes <= most_buffer_bytes; bytes *= 2) {
    for (const Op op : ops) {
      if (op != Op::barrier && fits({op, ranks, bytes}, most_bytes))
        plan.push_back({op, ranks, bytes});
    }
  }
  return plan;
}

std::vector<Target> plan_from(const profile::Report& report, std::span<const Op> ops, int ranks,
                              std::size_t most_bytes) {
  if (report.ranks != ranks) {
    fail(Fault::setting, "the profile is of {} ranks, and this job has {}. Start it as that one",
         report.ranks, ranks);
  }
  const std::vector<std::pair<double, Target>> classes = heaviest_classes(report, ops, most_bytes);
  if (classes.empty()) fail(Fault::setting, "the profile has no call that can be tuned");
  double unplanned = 0;
  for (const auto& [seconds, shortest] : classes) unplanned += seconds;
  const double negligible = (1 - planned_share) * unplanned;
  std::vector<Target> plan;
  for (const auto& [seconds, shortest] : classes) {
    for (const Target& target : targets_for(shortest, most_bytes)) {
      if (std::ranges::count(plan, target) == 0) plan.push_back(target);
    }
    if (unplanned -= seconds; unplanned <= negligible) break;
  }
  return plan;
}

}  // namespace copse::tuning
