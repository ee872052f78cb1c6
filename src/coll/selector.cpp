#include "coll/selector.hpp"

#include <algorithm>
#include <limits>

#include "coll/leniency.hpp"

namespace copse::coll {
namespace {

using Kind = Algorithm::Kind;
using Sharing = Algorithm::Sharing;

constexpr const char* would_cut_vector = "the program's operator gets whole vectors";

// For any other reduction, such a vector is one element, which no algorithm cuts.
bool needs_all_blocks_at_once(const Situation& call) {
  return call.needs_whole_vector && family(call.op) == Op::reduce_scatter;
}

const char* obstacle_to_sharing(const Algorithm& algorithm, const Situation& call) {
  if (algorithm.sharing == Sharing::in_one_node && call.nodes->count() > 1)
    return "the ranks are on several nodes";
  const std::size_t elements = algorithm.deals_elements ? call.nodes->largest() : 1;
  if (elements * call.element_bytes <= most_published_bytes) return nullptr;
  return call.needs_whole_vector ? would_cut_vector : "the datatype is too large";
}

// Whether `auto` or `shm` may take an algorithm. A cost holds for a vector that cannot be cut only
// if the algorithm never cuts one.
bool is_candidate(const Algorithm& algorithm, const Situation& call, Kind kind) {
  const bool is_in_one_node = algorithm.sharing == Sharing::in_one_node;
  if (algorithm.kind != Kind::schedule || algorithm.is_plugin) return false;
  // The program's operator cannot run in the background, so a sender would wait for a late root.
  if (algorithm.folds_for_root && call.has_programs_operator &&
      call.bytes <= eager_limit_bytes(*call.nodes))
    return false;
  // A receiver with spare room must look for its blocks where shorter ones would come too.
  const bool may_have_spare_room = call.op == Op::scatter || call.op == Op::gather;
  if (kind == Kind::shared_memory || (may_have_spare_room && call.nodes->count() == 1))
    return is_in_one_node;
  return (!algorithm.is_hierarchical || has_hierarchy(*call.nodes)) &&
         (algorithm.lengths == Algorithm::Lengths::own || !skips_empty_blocks(call.op)) &&
         (!call.needs_whole_vector || algorithm.order == Order::canonical);
}

}  // namespace

SizeClasses SizeClasses::touching(Range range) {
  return {(~0UL << number_of(range.least)) & (~0UL >> (63 - number_of(range.most)))};
}

SizeClasses SizeClasses::within(Range range) {
  SizeClasses classes = touching(range);
  if (range.least > 0) classes.bits &= ~touching({0, range.least - 1}).bits;
  if (range.most < Range().most) classes.bits &= ~touching({.least = range.most + 1}).bits;
  return classes;
}

Selector::Selector(const Settings& settings)
    : catalogue_(settings),
      model_(CostModel::of(settings, settings.ofi_provider)),
      reproducible_(settings.reproducible) {
  if (settings.reproducible && settings.default_to_mpi) {
    fail(Fault::setting,
         "COPSE_REPRODUCIBLE=1 cannot hold with COPSE_DEFAULT=mpi, because the MPI picks its own "
         "order of operations. Unset one of them");
  }
  for (const OpTraits& op : all_ops) {
    const Assignment& given = settings.rules[index(op.op)];
    Table& table = tables_[index(op.op)];
    table.variable = given.name;
    try {
      table.rules = parse_rules(catalogue_, op.op, given.value);
    } catch (const Error& cause) {
      blame(given, cause);
    }
    if (op.rules_from != op.op) inherit_rules(op.op);
    table.user_rules = table.rules.size();
    std::ranges::copy(
        parse_rules(catalogue_, op.op, settings.default_to_mpi ? "mpi" : default_rules(op.op)),
        std::back_inserter(table.rules));
  }
}

// A plug-in may have given its algorithm to only one of the two.
void Selector::inherit_rules(Op op) {
  const Table& parent = tables_[index(traits(op).rules_from)];
  const std::span<const Algorithm> own = catalogue_.of(op);
  for (Rule rule : std::span(parent.rules).first(parent.user_rules)) {
    const auto namesake = std::ranges::find(own, rule.algorithm->name, &Algorithm::name);
    if (namesake == own.end()) continue;
    rule.algorithm = &*namesake;
    tables_[index(op)].rules.push_back(rule);
  }
}

const char* Selector::obstacle(const Algorithm& algorithm, const Situation& situation) const {
  if (algorithm.kind == Kind::shared_memory)
    return obstacle(catalogue_.shm_flat(situation.op), situation);
  if (algorithm.sharing != Sharing::none) {
    if (const char* const reason = obstacle_to_sharing(algorithm, situation)) return reason;
  }
  if (algorithm.kind == Kind::schedule && needs_all_blocks_at_once(situation) &&
      !is_built_in(algorithm, "tree")) {
    return would_cut_vector;
  }
  const Order ordered = situation.root == 0 ? Order::ranks_at_root_0 : Order::ranks;
  if (!situation.commutative && algorithm.order < ordered) return "the operator is not commutative";
  if (reproducible_ && !situation.exact && algorithm.order < Order::canonical)
    return "COPSE_REPRODUCIBLE=1";
  return nullptr;
}

// Every collective has a canonical schedule, so there always is one. `shm` compares its few for the
// shortest length of the call's size class.
Plan Selector::cheapest(const Situation& situation, Kind kind) const {
  Call call = situation.call();
  if (kind == Kind::shared_memory && !situation.needs_whole_vector) {
    call.bytes = std::bit_floor(call.bytes);
    call.element_bytes = 1;
  }
  Plan best;
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const Algorithm& algorithm : catalogue_.of(situation.op)) {
    if (!is_candidate(algorithm, situation, kind) || obstacle(algorithm, situation) != nullptr)
      continue;
    const Plan plan = model_.settle(algorithm, algorithm.defaults, call);
    call.parameters = plan.parameters;
    if (const double seconds = model_.seconds_if_affordable(algorithm, call);
        seconds < best_seconds) {
      best = plan;
      best_seconds = seconds;
    }
  }
  return best;
}

Choice Selector::choose(const Situation& situation) const {
  const Table& table = tables_[index(situation.op)];
  if (situation.is_internal) {
    return {
        cheapest(situation, situation.nodes->count() == 1 ? Kind::shared_memory : Kind::automatic)};
  }
  Choice choice{.rule = &table.rules.back()};
  for (const Rule& rule : table.rules) {
    if (!rule.bytes.contains(situation.bytes) || !rule.ranks.contains(situation.ranks)) continue;
    choice.rule = &rule;
    choice.by_user = &rule < table.rules.data() + table.user_rules;
    const char* const reason = obstacle(*rule.algorithm, situation);
    if (reason == nullptr) break;
    if (choice.declined == nullptr && choice.by_user) {
      choice.declined = rule.algorithm;
      choice.reason = reason;
    }
  }
  const Algorithm& named = *choice.rule->algorithm;
  choice.plan.algorithm = &named;
  if (named.kind == Kind::schedule) {
    choice.plan = model_.settle(named, choice.rule->parameters, situation.call());
  } else if (named.kind != Kind::mpi) {
    choice.plan = cheapest(situation, named.kind);
  } else if (choice.declined == nullptr) {
    choice.reason = choice.by_user ? "a rule asks for it" : default_mpi_reason_;
  }
  return choice;
}

Shortcuts Selector::shortcuts(Op op, const Nodes& nodes, int ranks) const {
  Shortcuts found;
  std::uint64_t taken = 0;  // by earlier rules, at least in part
  for (const Rule& rule : rules(op)) {
    const bool is_shm = rule.algorithm->kind == Kind::shared_memory ||
                        (rule.algorithm->sharing == Sharing::in_one_node &&
                         rule.algorithm == &catalogue_.shm_flat(op));
    if (!rule.ranks.contains(ranks) || (is_shm && nodes.count() > 1)) continue;
    const std::uint64_t own = SizeClasses::within(rule.bytes).bits & ~taken;
    if (is_shm) (ranks > 1 ? found.shm : found.alone).bits |= own;
    if (rule.algorithm->kind == Kind::mpi && !reproducible_) found.mpi.bits |= own;
    taken |= SizeClasses::touching(rule.bytes).bits;
  }
  return found;
}

std::vector<SharedSetting> Selector::shared_settings() const {
  std::vector<SharedSetting> settings;
  settings.reserve(tables_.size());
  for (const Table& table : tables_) {
    settings.push_back({table.variable, format_rules({table.rules.data(), table.user_rules})});
  }
  return settings;
}

bool Selector::leaves_to_mpi(Op op) const {
  for (const Rule& rule : rules(op)) {
    if (rule.algorithm->kind != Kind::mpi) return false;
    if (rule.bytes == Range() && rule.ranks == Range()) break;
  }
  return true;
}

bool Selector::needs_transport() const {
  return !std::ranges::all_of(all_ops, [&](const OpTraits& op) { return leaves_to_mpi(op.op); });
}

void Selector::leave_all_to_mpi(const char* reason) {
  for (const OpTraits& op : all_ops) {
    tables_[index(op.op)].rules = parse_rules(catalogue_, op.op, "mpi");
    tables_[index(op.op)].user_rules = 0;
  }
  default_mpi_reason_ = reason;
}

void Selector::leave_none_to_mpi() {
  for (const OpTraits& op : all_ops) {
    Table& table = tables_[index(op.op)];
    table.rules.resize(table.user_rules);
    std::erase_if(table.rules, [](const Rule& rule) { return rule.algorithm->kind == Kind::mpi; });
    table.user_rules = table.rules.size();
    std::ranges::copy(parse_rules(catalogue_, op.op, default_rules(op.op)),
                      std::back_inserter(table.rules));
  }
}

}  // namespace copse::coll
