#include "coll/selector.hpp"

#include <algorithm>
#include <limits>

#include "coll/shm/batches.hpp"

namespace copse::coll {
namespace {

using Kind = Algorithm::Kind;

// A relay may need far more memory than its own buffers take, which no program has allowed for.
constexpr std::size_t most_scratch_bytes = 32 * mib;

constexpr const char* would_cut_vector = "the program's operator gets whole vectors";

// For any other reduction, such a vector is one element, which no algorithm cuts.
bool needs_all_blocks_at_once(const Situation& call) {
  return call.needs_whole_vector && family(call.op) == Op::reduce_scatter;
}

bool fits_shm(const Situation& call) {
  const bool has_room_for_slices = family(call.op) != Op::reduce_scatter ||
                                   shm::BlockBatches::fits(call.ranks, call.element_bytes);
  return call.element_bytes <= shm::SharedSegment::chunk_bytes && has_room_for_slices &&
         !needs_all_blocks_at_once(call);
}

const char* obstacle_to_shm(const Situation& call) {
  if (!fits_shm(call))
    return call.needs_whole_vector ? would_cut_vector : "the datatype is too large";
  switch (call.shm) {
    case ShmState::several_nodes: return "the ranks are on several nodes";
    case ShmState::not_yet: return "the communicator is new";
    case ShmState::exhausted: return "other communicators hold all slots";
    case ShmState::available: break;
  }
  return nullptr;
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
  return obstacle(algorithm, situation, reproducible_);
}

const char* Selector::obstacle(const Algorithm& algorithm, const Situation& situation,
                               bool same_bits) const {
  if (algorithm.kind == Kind::shared_memory) return obstacle_to_shm(situation);
  if (algorithm.kind == Kind::schedule && needs_all_blocks_at_once(situation) &&
      !is_built_in(algorithm, "tree")) {
    return would_cut_vector;
  }
  const Order ordered = situation.root == 0 ? Order::ranks_at_root_0 : Order::ranks;
  if (!situation.commutative && algorithm.order < ordered) return "the operator is not commutative";
  if (same_bits && !situation.exact && algorithm.order < Order::canonical) {
    return reproducible_ ? "COPSE_REPRODUCIBLE=1" : "it would round differently";
  }
  return nullptr;
}

// Every collective has a canonical schedule, so there always is one.
Plan Selector::cheapest(const Situation& situation, bool same_bits) const {
  Call call = situation.call();
  Plan best;
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const Algorithm& algorithm : catalogue_.of(situation.op)) {
    if (algorithm.kind != Kind::schedule || algorithm.is_plugin ||
        (algorithm.is_hierarchical && !has_hierarchy(*call.nodes)) ||
        obstacle(algorithm, situation, same_bits) != nullptr) {
      continue;
    }
    const Plan plan = model_.settle(algorithm, algorithm.defaults, call);
    call.parameters = plan.parameters;
    if (algorithm.cost(call).scratch_bytes > most_scratch_bytes) continue;
    if (const double seconds = model_.seconds(algorithm, call); seconds < best_seconds) {
      best = plan;
      best_seconds = seconds;
    }
  }
  return best;
}

Choice Selector::choose(const Situation& situation) const {
  const Table& table = tables_[index(situation.op)];
  const bool lacks_only_memory = fits_shm(situation) && (situation.shm == ShmState::not_yet ||
                                                         situation.shm == ShmState::exhausted);
  bool same_bits = reproducible_;
  Choice choice{.rule = &table.rules.back()};
  for (const Rule& rule : table.rules) {
    if (!rule.bytes.contains(situation.bytes) || !rule.ranks.contains(situation.ranks)) continue;
    choice.rule = &rule;
    choice.by_user = &rule < table.rules.data() + table.user_rules;
    const char* const reason = obstacle(*rule.algorithm, situation, same_bits);
    if (reason == nullptr) break;
    // Whether a communicator has shared memory can change from call to call and from run to run, so
    // what stands in for shm must give shm's bits.
    const bool stands_in = rule.algorithm->kind == Kind::shared_memory && lacks_only_memory;
    same_bits |= stands_in;
    if (choice.declined == nullptr && (choice.by_user || stands_in)) {
      choice.declined = rule.algorithm;
      choice.reason = reason;
    }
  }
  const Algorithm& named = *choice.rule->algorithm;
  choice.plan.algorithm = &named;
  if (named.kind == Kind::automatic) {
    // Of the costs, only those of the canonical schedules hold for a vector that cannot be cut.
    choice.plan = cheapest(situation, same_bits || situation.needs_whole_vector);
  } else if (named.kind == Kind::schedule) {
    choice.plan = model_.settle(named, choice.rule->parameters, situation.call());
  } else if (named.kind == Kind::mpi && choice.declined == nullptr) {
    choice.reason = choice.by_user ? "a rule asks for it" : default_mpi_reason_;
  }
  return choice;
}

Shortcuts Selector::shortcuts(Op op, const Nodes& nodes, int ranks) const {
  Shortcuts found;
  std::uint64_t taken = 0;  // by earlier rules, at least in part
  for (const Rule& rule : rules(op)) {
    if (!rule.ranks.contains(ranks)) continue;
    if (rule.algorithm->kind == Kind::shared_memory && nodes.count() > 1) continue;
    found.names_mpi |= rule.algorithm->kind == Kind::mpi;
    const std::uint64_t own = SizeClasses::within(rule.bytes).bits & ~taken;
    if (rule.algorithm->kind == Kind::shared_memory && ranks > 1) found.shm.bits |= own;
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
