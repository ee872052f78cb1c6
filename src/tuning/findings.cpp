#include "tuning/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "coll/catalogue.hpp"

namespace copse::tuning {
namespace {

// Of those that have won both cells, the one whose smaller gain is the largest.
std::optional<Stretch> best_between(const Cell& shorter, const Cell& longer) {
  std::optional<Stretch> best;
  for (const Win& first : shorter.wins) {
    const auto second = std::ranges::find(longer.wins, first.rule, &Win::rule);
    if (second == longer.wins.end()) continue;
    const auto [least, most] = std::minmax(first.gain, second->gain);
    if (!best || least > best->least_gain)
      best = {first.rule, shorter.bytes, longer.bytes, least, most};
  }
  return best;
}

std::string format_rule(Op op, const Stretch& stretch, int ranks) {
  if (op == Op::barrier) return fmt::format("{}@{}", stretch.rule, ranks);
  return fmt::format("{}:{}-{}@{}", stretch.rule, format_bytes(stretch.least_bytes),
                     format_bytes(stretch.most_bytes), ranks);
}

// Other communicators of as many ranks may lie within a node, where no rule was timed against shm.
std::string assignment(Op op, std::vector<std::string> rules, int ranks, int nodes) {
  if (nodes > 1) rules.insert(rules.begin(), fmt::format("shm@{}", ranks));
  std::string text = fmt::format("COPSE_{}={}\n", upper_case(name(op)), fmt::join(rules, ","));
  for (const OpTraits& heir : all_ops) {
    if (heir.rules_from != op || heir.op == op) continue;
    text += fmt::format(
        "# Not timed, so it must not take those rules\nCOPSE_{}={}@{}\n", upper_case(heir.name),
        fmt::join(split(coll::default_rules(heir.op), ','), fmt::format("@{},", ranks)), ranks);
  }
  return text;
}

std::string section(Op op, std::span<const Cell> cells, int ranks, int nodes) {
  std::string text = fmt::format("\n# {}", name(op));
  if (op != Op::barrier) text += fmt::format(", up to {}", format_bytes(cells.back().bytes));
  std::vector<std::string> rules;
  for (const Stretch& stretch : stretches(cells)) {
    rules.push_back(format_rule(op, stretch, ranks));
    text += fmt::format("\n#   {:<44} gains {:.2f}x to {:.2f}x", rules.back(), stretch.least_gain,
                        stretch.most_gain);
  }
  text += rules.empty() ? ": nothing clearly beats the defaults\n" : "\n";
  std::vector<std::string> undecided;
  for (const Cell& cell : cells) {
    if (!cell.is_decided) undecided.push_back(format_bytes(cell.bytes));
  }
  if (!undecided.empty())
    text +=
        fmt::format("#   Time ran out at {}: give more --seconds\n", fmt::join(undecided, ", "));
  return rules.empty() ? text : text + assignment(op, rules, ranks, nodes);
}

}  // namespace

std::vector<Stretch> stretches(std::span<const Cell> cells) {
  std::vector<Stretch> found;
  for (std::size_t i = cells.size() == 1 ? 0 : 1; i < cells.size(); ++i) {
    const std::optional<Stretch> next = best_between(cells[i == 0 ? 0 : i - 1], cells[i]);
    if (!next) continue;
    if (found.empty() || found.back().rule != next->rule ||
        found.back().most_bytes != next->least_bytes) {
      found.push_back(*next);
      continue;
    }
    Stretch& last = found.back();
    last.most_bytes = next->most_bytes;
    last.least_gain = std::min(last.least_gain, next->least_gain);
    last.most_gain = std::max(last.most_gain, next->most_gain);
  }
  return found;
}

std::string to_config(const Findings& findings, int ranks, int nodes) {
  std::string text = fmt::format(
      "{} for {} ranks on {} node{}.\n# A gain is the defaults' time over the rule's.\n",
      config_heading, ranks, nodes, nodes == 1 ? "" : "s");
  for (const OpTraits& op : all_ops) {
    const std::vector<Cell>& cells = findings[index(op.op)];
    if (!cells.empty()) text += section(op.op, cells, ranks, nodes);
  }
  return text;
}

}  // namespace copse::tuning
