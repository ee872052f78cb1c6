#pragma once

#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "coll/rules.hpp"
#include "profile/profile.hpp"

namespace copse::coll {

// Whether a communicator can use `shm`.
enum class Slots : std::uint8_t { available, several_nodes, not_yet, exhausted };

// All that a choice may depend on. Every rank of the communicator knows it to be the same.
struct Situation {
  Op op = Op::barrier;
  int ranks = 1;
  std::size_t bytes = 0;
  std::size_t element_bytes = 1;
  bool commutative = true;
  Slots slots = Slots::available;
};

struct Choice {
  const Rule* rule = nullptr;
  bool by_user = false;
  const Algorithm* declined = nullptr;  // matched first, but could not serve the call
  const char* reason = "";              // for that, or else for leaving the call to the MPI

  Algorithm::Kind kind() const { return rule->algorithm->kind; }

  profile::Label label() const {
    return {rule->algorithm->op, rule->algorithm->name, declined != nullptr ? declined->name : "",
            reason};
  }
};

// Picks the first rule that matches a call and can serve it: the user's, then the built-in ones.
class Selector {
 public:
  // Throws a setting fault that names the variable.
  explicit Selector(const Settings& settings);

  Choice choose(const Situation& situation) const;

  std::span<const Rule> rules(Op op) const { return tables_[index(op)].rules; }

  // The user's rules, for comparing between ranks.
  std::vector<Term> terms() const;

  // Whether any call could be run by copse.
  bool needs_transport() const;

  // From now on, chooses the MPI for this reason, which outlives the selector.
  void leave_all_to_mpi(const char* reason);

 private:
  struct Table {
    std::string variable;
    std::vector<Rule> rules;
    std::size_t user_rules = 0;
  };

  PerOp<Table> tables_;
  const char* default_mpi_reason_ = "COPSE_DEFAULT=mpi";
};

}  // namespace copse::coll
