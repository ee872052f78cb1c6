#include "tuning/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "base/units.hpp"
#include "coll/catalogue.hpp"
#include "coll/rules.hpp"

namespace copse::tuning {
namespace {

// Of those that have won both cells, the one whose smaller gain is the largest.
std::optional<Stretch> best_between(const Cell& shorter, const Cell& longer) {
  std::optional<Stretch> best;
  if (longer.bytes > 2 * shorter.bytes) return best;
  for (const Win& first : shorter.wins) {
    const auto second = std::ranges::find(longer.wins, first.rule, &Win::rule);
    if (second == longer.wins.end()) continue;
    const auto [least, most] = std::minmax(first.gain, second->gain);
    if (!best || least > best->least_gain)
      best = {first.rule, shorter.bytes, longer.bytes, least, most};
  }
  return best;
}

// Where a rule cannot name lengths, its candidate must have won them all.
std::vector<Stretch> throughout(std::span<const Cell> cells) {
  std::vector<Stretch> found;
  for (const Win& win : cells.front().wins)
    found.push_back({win.rule, cells.front().bytes, cells.back().bytes, win.gain, win.gain});
  for (const Cell& cell : cells) {
    for (Stretch& stretch : found) {
      const auto win = std::ranges::find(cell.wins, stretch.rule, &Win::rule);
      const double gain = win != cell.wins.end() ? win->gain : 0;
      stretch.least_gain = std::min(stretch.least_gain, gain);
      stretch.most_gain = std::max(stretch.most_gain, gain);
    }
  }
  const auto best = std::ranges::max_element(found, {}, &Stretch::least_gain);
  if (best == found.end() || best->least_gain == 0) return {};
  return {*best};
}

bool takes_lengths(Op op) { return op != Op::barrier && traits(op).shape != Shape::unknown; }

std::vector<Stretch> stretches_of(const Subject& subject, std::span<const Cell> cells) {
  return takes_lengths(subject.op) ? stretches(cells) : throughout(cells);
}

std::string format_rule(const Subject& subject, const Stretch& stretch) {
  if (!takes_lengths(subject.op)) return fmt::format("{}@{}", stretch.rule, subject.ranks);
  return fmt::format("{}:{}-{}@{}", stretch.rule, format_bytes(stretch.least_bytes),
                     format_bytes(stretch.most_bytes), subject.ranks);
}

// Whether a communicator within one node takes the rule `shm` by default.
bool defaults_to_shm(const Subject& subject) {
  const coll::Catalogue catalogue;
  const auto rules = parse_rules(catalogue, subject.op, coll::default_rules(subject.op));
  const auto matches = [&](const coll::Rule& rule) { return rule.ranks.contains(subject.ranks); };
  return std::ranges::find_if(rules, matches)->algorithm->kind == Algorithm::Kind::shared_memory;
}

// Other communicators of as many ranks may lie within a node, where no rule was timed against shm.
// And a collective must not inherit rules that were timed for another.
std::string assignment(const Findings& findings, const OpTraits& op) {
  std::vector<std::string> rules;
  std::vector<std::string> guards;
  for (const auto& [subject, cells] : findings.cells) {
    const std::vector<Stretch> found = stretches_of(subject, cells);
    if (found.empty()) continue;
    if (subject.op == op.op) {
      if (subject.spans_nodes && defaults_to_shm(subject))
        rules.push_back(fmt::format("shm@{}", subject.ranks));
      for (const Stretch& stretch : found) rules.push_back(format_rule(subject, stretch));
    } else if (subject.op == op.rules_from) {
      for (const std::string_view rule : split(coll::default_rules(op.op), ','))
        guards.push_back(fmt::format("{}@{}", rule, subject.ranks));
    }
  }
  const std::string note = guards.empty() ? ""
                                          : fmt::format("# {} must not take the rules of {}\n",
                                                        op.name, name(op.rules_from));
  rules.insert(rules.end(), guards.begin(), guards.end());
  if (rules.empty()) return "";
  return fmt::format("{}COPSE_{}={}\n", note, upper_case(op.name), fmt::join(rules, ","));
}

std::string section(const Subject& subject, std::span<const Cell> cells) {
  std::string text = fmt::format("\n# {} on {} ranks", name(subject.op), subject.ranks);
  if (subject.op != Op::barrier) {
    text += fmt::format(", {} to {}", format_bytes(cells.front().bytes),
                        format_bytes(cells.back().bytes));
  }
  const std::vector<Stretch> rules = stretches_of(subject, cells);
  for (const Stretch& stretch : rules) {
    text += fmt::format("\n#   {:<44} gains {:.2f}x to {:.2f}x", format_rule(subject, stretch),
                        stretch.least_gain, stretch.most_gain);
  }
  text += rules.empty() ? ": nothing clearly beats the defaults\n" : "\n";
  std::vector<std::string> undecided;
  for (const Cell& cell : cells) {
    if (!cell.is_decided) undecided.push_back(format_bytes(cell.bytes));
  }
  if (!undecided.empty())
    text +=
        fmt::format("#   Time ran out at {}: give more --seconds\n", fmt::join(undecided, ", "));
  return text;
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

std::string to_config(const Findings& findings) {
  std::string text = fmt::format(
      "{} for {} ranks on {} node{}.\n# A gain is the defaults' time over the rule's.\n",
      config_heading, findings.ranks, findings.nodes, findings.nodes == 1 ? "" : "s");
  if (const std::optional<coll::Link>& link = findings.link) {
    text += fmt::format("\n# Measured between two nodes\nCOPSE_LATENCY={}\nCOPSE_BANDWIDTH={}\n",
                        format_seconds(link->latency_seconds), format_rate(link->bytes_per_second));
  }
  for (const OpTraits& op : all_ops) {
    for (const auto& [subject, cells] : findings.cells) {
      if (subject.op == op.op) text += section(subject, cells);
    }
    text += assignment(findings, op);
  }
  return text;
}

}  // namespace copse::tuning
