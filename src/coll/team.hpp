#pragma once

#include <vector>

#include "coll/engine.hpp"

namespace copse::coll {

// An ordered set of ranks, where they run, and the rules by which they choose. It never changes,
// and a communicator shares it with its duplicates. Thread-safe.
class Team : Pinned {
 public:
  // `members` has the job's rank of each. `selector` replaces the engine's, and outlives the team.
  Team(const Engine& engine, std::vector<int> members, const Selector* selector = nullptr);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(members_.size()); }
  const std::vector<int>& members() const { return members_; }
  // A hash of the members, in their order.
  std::uint64_t lineup() const { return lineup_; }
  const Nodes& nodes() const { return nodes_; }
  // Whether copse's messages can go between all members.
  bool is_connected() const { return is_connected_; }
  const Selector& selector() const { return selector_; }
  const Shortcuts& shortcuts(Op op) const { return shortcuts_[index(op)]; }

  // As the selector does, but a call that this thread has made before costs only a look. The
  // result lasts until the thread chooses again.
  const Choice& choose(const Situation& situation) const;

 private:
  const Selector& selector_;
  std::vector<int> members_;
  std::uint64_t lineup_;
  Nodes nodes_;
  bool is_connected_;
  int rank_;
  std::uint64_t serial_;  // unlike an address, never used again
  PerOp<Shortcuts> shortcuts_;
};

}  // namespace copse::coll
