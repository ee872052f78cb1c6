#pragma once

#include <bit>
#include <span>
#include <string_view>
#include <vector>

#include "base/immovable.hpp"
#include "base/settings.hpp"
#include "coll/cost_model.hpp"
#include "coll/rules.hpp"
#include "profile/label.hpp"

namespace copse::coll {

// All that a choice may depend on. Every rank of the communicator knows it to be the same.
struct Situation {
  Op op = Op::barrier;
  int ranks = 1;
  int root = 0;           // it matters only to an operator that is not commutative
  std::size_t bytes = 0;  // 0 where no length is known to all
  std::size_t element_bytes = 1;
  bool commutative = true;
  bool exact = true;  // no order of operations changes a bit of the result
  bool needs_whole_vector = false;
  bool has_programs_operator = false;
  bool is_internal = false;  // copse makes the call on its own account, whatever the rules say
  const Nodes* nodes = nullptr;
  const Levels* levels = nullptr;  // they count only if all ranks share a node

  bool operator==(const Situation&) const = default;

  // The call as rank 0 sees it, with equal blocks.
  Call call() const {
    return {.op = op,
            .ranks = std::max(ranks, 2),
            .root = root,
            .bytes = std::max(bytes, element_bytes),
            .element_bytes = element_bytes,
            .nodes = nodes,
            .levels = nodes->count() == 1 ? levels : nullptr};
  }
};

inline bool has_hierarchy(const Nodes& nodes) { return nodes.count() > 1 && nodes.largest() > 1; }

inline bool is_built_in(const Algorithm& algorithm, std::string_view name) {
  return !algorithm.is_plugin && algorithm.name == name;
}

struct Choice {
  Plan plan;
  const Rule* rule = nullptr;
  bool by_user = false;
  const Algorithm* declined = nullptr;  // matched first, but could not serve the call
  const char* reason = "";              // why it could not, or else why the call goes to the MPI

  Algorithm::Kind kind() const { return plan.algorithm->kind; }
  bool shares_memory() const { return plan.algorithm->sharing != Algorithm::Sharing::none; }
  bool is_built_in(std::string_view name) const { return coll::is_built_in(*plan.algorithm, name); }

  profile::Label label(Form form = Form::blocking) const {
    return {plan.algorithm->op, plan.algorithm->name, declined != nullptr ? declined->name : "",
            reason, form};
  }
};

// A set of lengths that is quick to ask: for each n, all or none of those with n binary digits.
struct SizeClasses {
  // The classes that lie wholly within a range, and the classes that share a length with it.
  static SizeClasses within(Range range);
  static SizeClasses touching(Range range);

  bool contains(std::size_t bytes) const { return (bits >> number_of(bytes) & 1) != 0; }
  static int number_of(std::size_t bytes) {
    return std::min(std::numeric_limits<std::size_t>::digits - std::countl_zero(bytes), 63);
  }

  std::uint64_t bits = 0;
};

// Lengths for which one rule decides, if the operator is a built-in one.
struct Shortcuts {
  SizeClasses shm;  // it names `shm` or `shm_flat`, and so chooses alike for a whole class
  SizeClasses mpi;
  SizeClasses alone;  // as `shm`, on one rank
};

// Picks the first rule that matches a call and can serve it: the user's, then the built-in ones.
class Selector : Immovable {
 public:
  // Throws a setting fault that names the variable.
  explicit Selector(const Settings& settings);

  Choice choose(const Situation& situation) const;

  // For a call that the MPI must run whatever the rules say. `reason` outlives the selector.
  Choice leave_to_mpi(Op op, const char* reason) const {
    return {.plan = {&catalogue_.of(op).back()}, .reason = reason};
  }

  Shortcuts shortcuts(Op op, const Nodes& nodes, int ranks) const;

  // Why an algorithm cannot serve a call, or null.
  const char* obstacle(const Algorithm& algorithm, const Situation& situation) const;

  const Catalogue& catalogue() const { return catalogue_; }
  std::span<const Rule> rules(Op op) const { return tables_[index(op)].rules; }

  bool is_reproducible() const { return reproducible_; }
  const CostModel& model() const { return model_; }
  void set_model(const CostModel& model) { model_ = model; }

  // The user's rules, for comparing between ranks.
  std::vector<SharedSetting> shared_settings() const;

  // Whether every call of `op` goes to the MPI.
  bool leaves_to_mpi(Op op) const;
  // Whether any call could be run by copse.
  bool needs_transport() const;

  // From now on, chooses the MPI for this reason, which outlives the selector.
  void leave_all_to_mpi(const char* reason);
  // From now on, passes over the rules that name `mpi`.
  void leave_none_to_mpi();

 private:
  struct Table {
    std::string variable;
    std::vector<Rule> rules;
    std::size_t user_rules = 0;
  };

  void inherit_rules(Op op);
  Plan cheapest(const Situation& situation, Algorithm::Kind kind) const;

  Catalogue catalogue_;
  CostModel model_;
  bool reproducible_;
  PerOp<Table> tables_;
  const char* default_mpi_reason_ = "COPSE_DEFAULT=mpi";
};

}  // namespace copse::coll
