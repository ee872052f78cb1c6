#include "coll/selector.hpp"

#include <algorithm>

#include "coll/shm/board.hpp"

namespace copse::coll {
namespace {

using Kind = Algorithm::Kind;

// Why `algorithm` cannot serve the call, or null.
const char* obstacle(const Algorithm& algorithm, const Situation& call, Order needed) {
  if (algorithm.order < needed) {
    return call.commutative ? "it would round differently" : "the operator is not commutative";
  }
  if (algorithm.kind != Kind::shared_memory) return nullptr;
  switch (call.slots) {
    case Slots::several_nodes: return "the ranks are on several nodes";
    case Slots::not_yet: return "the communicator is new";
    case Slots::exhausted: return "other communicators hold all slots";
    case Slots::available: break;
  }
  return call.element_bytes > shm::Board::chunk_bytes ? "the datatype is too large" : nullptr;
}

}  // namespace

Selector::Selector(const Settings& settings) {
  for (const OpTraits& op : all_ops) {
    const Assignment& given = settings.rules[index(op.op)];
    Table& table = tables_[index(op.op)];
    table.variable = given.name;
    try {
      table.rules = parse_rules(op.op, given.value);
    } catch (const Error& cause) {
      blame(given, cause);
    }
    table.user_rules = table.rules.size();
    const auto defaults =
        parse_rules(op.op, settings.default_to_mpi ? "mpi" : default_rules(op.op));
    table.rules.insert(table.rules.end(), defaults.begin(), defaults.end());
  }
}

Choice Selector::choose(const Situation& situation) const {
  const Table& table = tables_[index(situation.op)];
  const bool lacks_slots = situation.slots == Slots::not_yet || situation.slots == Slots::exhausted;
  Order needed = situation.commutative ? Order::fixed : Order::ranks;
  Choice choice{&table.rules.back()};
  for (const Rule& rule : table.rules) {
    if (!rule.bytes.contains(situation.bytes) || !rule.ranks.contains(situation.ranks)) continue;
    choice.rule = &rule;
    choice.by_user = &rule < table.rules.data() + table.user_rules;
    const char* const reason = obstacle(*rule.algorithm, situation, needed);
    if (reason == nullptr) break;
    // Whether a communicator has slots can change from call to call and from run to run, so what
    // stands in for shm must give shm's bits.
    const bool stands_in = rule.algorithm->kind == Kind::shared_memory && lacks_slots;
    if (stands_in) needed = Order::halving;
    if (choice.declined == nullptr && (choice.by_user || stands_in)) {
      choice.declined = rule.algorithm;
      choice.reason = reason;
    }
  }
  if (choice.kind() == Kind::mpi && choice.declined == nullptr) {
    choice.reason = choice.by_user ? "a rule asks for it" : default_mpi_reason_;
  }
  return choice;
}

std::vector<Term> Selector::terms() const {
  std::vector<Term> terms;
  terms.reserve(tables_.size());
  for (const Table& table : tables_) {
    terms.push_back({table.variable, format_rules({table.rules.data(), table.user_rules})});
  }
  return terms;
}

bool Selector::needs_transport() const {
  return std::ranges::any_of(tables_, [](const Table& table) {
    return std::ranges::any_of(table.rules,
                               [](const Rule& rule) { return rule.algorithm->kind != Kind::mpi; });
  });
}

void Selector::leave_all_to_mpi(const char* reason) {
  for (const OpTraits& op : all_ops) {
    tables_[index(op.op)].rules = parse_rules(op.op, "mpi");
    tables_[index(op.op)].user_rules = 0;
  }
  default_mpi_reason_ = reason;
}

}  // namespace copse::coll
