#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "analysis/drawing.hpp"
#include "analysis/simulation.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "coll/selector.hpp"
#include "p2p/network.hpp"
#include "tools/commands.hpp"
#include "trees/levels.hpp"

namespace copse::tools {
namespace {

using coll::Plan;

// Ranks times rounds: some seconds of simulation.
constexpr std::int64_t max_simulated_steps = 40'000'000;
// In one round: some hundred megabytes.
constexpr std::size_t max_simulated_messages = 2'000'000;
// Trees that still fit a screen.
constexpr int max_unasked_tree_ranks = 24;

// The provider whose figures a job on such machines as this one would take.
std::string likely_provider(const Settings& settings) {
  if (!settings.ofi_provider.empty()) return settings.ofi_provider;
  try {
    const p2p::NetworkSurvey survey = p2p::survey_network(settings);
    return survey.providers.empty() ? "tcp" : survey.providers.front().name;
  } catch (const Error&) {
    return "tcp";
  }
}

template <class Parse>
auto parse_option(std::string_view option, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const Error& cause) {
    fail(Fault::setting, "{}: {}", option, cause.what());
  }
}

class Explanation {
 public:
  Explanation(const ExplainOptions& options, const Settings& settings)
      : options_(options),
        settings_(settings),
        selector_(settings),
        topology_(options.topology.empty() ? settings.topology : options.topology),
        cores_(parse_option("--topology", topology_, Topology::cores_of)),
        labels_(labels()),
        nodes_(labels_) {
    place_ranks();
    const bool is_stated = settings.latency_seconds && settings.bytes_per_second;
    model_ = coll::CostModel::of(settings, is_stated ? "" : likely_provider(settings));
    selector_.set_model(model_);
    if (!options.latency.empty()) {
      model_.network.latency_seconds = parse_option("--latency", options.latency, parse_seconds);
    }
    if (!options.bandwidth.empty()) {
      model_.network.bytes_per_second = parse_option("--bandwidth", options.bandwidth, parse_rate);
    }
    read_call();
  }

  void print() const {
    const coll::Choice choice = selector_.choose(situation_);
    const Plan drawn = options_.algorithm.empty() ? choice.plan : named_plan();
    check_can_draw(drawn);
    fmt::print("{}\n\n", describe_call());
    print_choice(choice);
    print_ranking(choice.plan, drawn);
    draw(drawn);
  }

 private:
  struct Row {
    Plan plan;
    analysis::SimulationResult result;
    std::string note;
  };

  std::vector<int> labels() const {
    int size = options_.ranks_per_node > 0 ? options_.ranks_per_node : settings_.ranks_per_node;
    if (size == 0) size = std::max(static_cast<int>(cores_.size()), 1);
    return analysis::nodes_of_size(options_.ranks, size);
  }

  // Each rank gets a core, in order. This machine's caches say nothing about a larger node's.
  void place_ranks() {
    if (std::ssize(cores_) < nodes_.largest()) {
      if (!topology_.empty()) {
        fail(Fault::setting, "the topology has {} cores, which is too few for {} ranks a node",
             cores_.size(), nodes_.largest());
      }
      cores_.assign(nodes_.largest(), {});
    }
    if (nodes_.count() == 1 && nodes_.largest() > Levels::most_flat_ranks)
      levels_ = trees::levels_of(nodes_.by_node(), cores_);
  }

  void read_call() {
    const OpTraits& op = traits(parse_op(options_.op));
    if (options_.root >= options_.ranks)
      fail(Fault::setting, "--root: there is no rank {}", options_.root);
    bytes_ = op.op == Op::barrier ? 0 : parse_option("--bytes", options_.bytes, parse_bytes);
    // Beyond this, the bytes on a node's link might not fit in 64 bits.
    const std::size_t blocks = op.shape == Shape::vector ? 1 : options_.ranks;
    const std::size_t most = std::bit_floor(
        std::min(64 * kib * mib, (std::size_t{1} << 58) / blocks / nodes_.largest()));
    if (op.op != Op::barrier && (bytes_ == 0 || bytes_ > most)) {
      fail(Fault::setting, "--bytes: give from 1 to {} for these ranks", format_bytes(most));
    }
    situation_ = {.op = op.op,
                  .ranks = options_.ranks,
                  .root = op.rooted ? options_.root : 0,
                  .bytes = op.shape == Shape::unknown ? 0 : bytes_,
                  .element_bytes = op.reduces ? std::gcd<std::size_t>(bytes_, sizeof(double)) : 1,
                  .commutative = !(op.reduces && options_.ordered),
                  .exact = !op.reduces,
                  .nodes = &nodes_,
                  .levels = levels_ ? &*levels_ : nullptr};
  }

  std::string describe_call() const {
    const std::string size = bytes_ == 0 ? "" : " of " + rounded_bytes(static_cast<double>(bytes_));
    return fmt::format("{}{} on {}{} ranks, {} to a node", name(situation_.op), size,
                       is_among_neighbors(situation_.op) ? "a ring of " : "", situation_.ranks,
                       nodes_.largest());
  }

  static std::string describe(const Plan& plan) {
    return coll::format_rules(std::array{coll::Rule{plan.algorithm, plan.parameters}});
  }

  void print_choice(const coll::Choice& choice) const {
    fmt::print("The settings pick {}, by {} rule `{}`.\n", describe(choice.plan),
               choice.by_user ? "your" : "the default", coll::format_rules({choice.rule, 1}));
    if (choice.declined != nullptr)
      fmt::print("Not {}: {}.\n", choice.declined->name, choice.reason);
    if (choice.rule->algorithm->kind == Algorithm::Kind::automatic && nodes_.count() > 1) {
      const coll::Link link = selector_.model().network;
      fmt::print("That takes the lowest cost for COPSE_LATENCY={} and COPSE_BANDWIDTH={}.\n",
                 format_seconds(link.latency_seconds), format_rate(link.bytes_per_second));
    }
  }

  Plan named_plan() const {
    const auto rules =
        parse_option("--algorithm", options_.algorithm, [&](const std::string& text) {
          return parse_rules(selector_.catalogue(), situation_.op, text);
        });
    if (rules.size() != 1 || rules.front().algorithm->build == nullptr) {
      fail(Fault::setting, "--algorithm: name one schedule");
    }
    if (rules.front().algorithm->sharing == Algorithm::Sharing::in_one_node && nodes_.count() > 1)
      fail(Fault::setting, "--algorithm: {} needs all ranks in one node",
           rules.front().algorithm->name);
    return settle(*rules.front().algorithm, rules.front().parameters);
  }

  Call call_with(const Parameters& parameters) const {
    Call call = situation_.call();
    call.bytes = bytes_;
    call.parameters = parameters;
    return call;
  }
  Plan settle(const Algorithm& algorithm, const Parameters& parameters) const {
    return model_.settle(algorithm, parameters, call_with(parameters));
  }

  analysis::Scenario scenario(const Plan& plan) const {
    return {plan, labels_, situation_.root, bytes_, situation_.element_bytes, false, 0, cores_};
  }

  bool can_simulate(const Plan& plan) const {
    const Cost cost = plan.algorithm->cost(call_with(plan.parameters));
    // Without a root, all ranks send each of a round's messages at once.
    const std::size_t width =
        traits(situation_.op).rooted
            ? 1
            : divide_up<std::size_t>(cost.path.messages, std::max(cost.rounds, 1));
    const std::size_t reads = (cost.memory + cost.overlapped_memory).all_flags * nodes_.count();
    return reads <= max_simulated_messages &&
           std::int64_t{cost.rounds} * situation_.ranks <= max_simulated_steps &&
           width * situation_.ranks <= max_simulated_messages;
  }

  Row row_for(const Plan& plan) const {
    const char* const obstacle = selector_.obstacle(*plan.algorithm, situation_);
    const std::string note = obstacle != nullptr ? fmt::format("ruled out: {}", obstacle) : "";
    if (can_simulate(plan))
      return {plan, simulate(analysis::SimulatedJob(scenario(plan)), model_), note};
    const Call call = call_with(plan.parameters);
    const Cost cost = plan.algorithm->cost(call);
    return {plan,
            {cost.rounds, nodes_.largest() == 1 ? cost.bytes : 0,
             model_.seconds(*plan.algorithm, call)},
            note.empty() ? "by formula: too large to simulate" : note + " (by formula)"};
  }

  void print_ranking(const Plan& picked, const Plan& drawn) const {
    std::vector<Row> rows;
    for (const Algorithm& algorithm : selector_.catalogue().of(situation_.op)) {
      const bool is_named = &algorithm == picked.algorithm || &algorithm == drawn.algorithm;
      const bool is_moot =
          (algorithm.is_hierarchical && !algorithm.is_plugin && !coll::has_hierarchy(nodes_)) ||
          (algorithm.sharing == Algorithm::Sharing::in_one_node && nodes_.count() > 1);
      if (algorithm.build == nullptr || (is_moot && !is_named)) continue;
      const Plan& named = &algorithm == drawn.algorithm ? drawn : picked;
      rows.push_back(row_for(is_named ? named : settle(algorithm, algorithm.defaults)));
    }
    std::ranges::stable_sort(rows, {}, [](const Row& row) { return row.result.seconds; });
    if (nodes_.count() == 1) {
      fmt::print("\nSimulated, not measured, with a core for each rank:\n");
    } else {
      fmt::print("\nSimulated, not measured, for a latency of {} and a bandwidth of {}:\n",
                 format_seconds(model_.network.latency_seconds),
                 format_rate(model_.network.bytes_per_second));
    }
    fmt::print("  {:<34}{:>10}{:>9}{:>14}{:>14}\n", "schedule", "time", "rounds", "busiest link",
               "busiest core");
    const auto amount = [](std::size_t bytes) {
      return bytes > 0 ? rounded_bytes(static_cast<double>(bytes)) : "-";
    };
    for (const auto& [plan, result, note] : rows) {
      const bool is_picked =
          plan.algorithm == picked.algorithm && plan.parameters == picked.parameters;
      fmt::print("{} {:<34}{:>10}{:>9}{:>14}{:>14}{}{}\n", is_picked ? '*' : ' ', describe(plan),
                 format_seconds(result.seconds), result.rounds, amount(result.bytes),
                 amount(result.memory.most_bytes), note.empty() ? "" : "  ", note);
    }
  }

  void check_can_draw(const Plan& plan) const {
    if (options_.svg_path.empty() && !options_.tree) return;
    if (plan.algorithm->build == nullptr) {
      fail(Fault::setting, "{} is not a schedule. Name one to draw with --algorithm",
           plan.algorithm->name);
    }
    if (options_.tree && !traits(situation_.op).rooted) {
      fail(Fault::setting, "--tree: {} has no root. --svg draws its rounds", name(situation_.op));
    }
    if (situation_.ranks > analysis::max_drawn_ranks || !can_simulate(plan)) {
      fail(Fault::setting, "too much to draw. Take fewer bytes, or at most {} ranks",
           analysis::max_drawn_ranks);
    }
  }

  void draw(const Plan& plan) const {
    if (plan.algorithm->build == nullptr || !can_simulate(plan)) return;
    if (options_.tree ||
        (traits(situation_.op).rooted && situation_.ranks <= max_unasked_tree_ranks)) {
      fmt::print("\n{}:\n{}", describe(plan), draw_trees(analysis::SimulatedJob(scenario(plan))));
    }
    if (options_.svg_path.empty()) return;
    OutputFile(options_.svg_path)
        .write(draw_rounds_as_svg(analysis::SimulatedJob(scenario(plan)),
                                  describe(plan) + ": " + describe_call()));
  }

  const ExplainOptions& options_;
  const Settings& settings_;
  coll::Selector selector_;
  std::string topology_;         // empty for this machine's
  std::vector<Locality> cores_;  // of each node
  std::vector<int> labels_;
  Nodes nodes_;
  std::optional<Levels> levels_;
  coll::CostModel model_{};  // for the simulation. The selector keeps that of the settings
  coll::Situation situation_;
  std::size_t bytes_ = 0;
};

}  // namespace

void explain(const ExplainOptions& options) { Explanation(options, load_settings()).print(); }

}  // namespace copse::tools
