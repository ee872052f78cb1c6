#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "coll/selector.hpp"
#include "p2p/placement.hpp"

namespace copse::coll {

// An ordered set of ranks, where they run, and the rules by which they choose algorithms. It never
// changes, and a communicator shares it with its duplicates. Thread-safe.
class Group : Immovable {
 public:
  // `members` has the job's rank of each, and includes this rank. `selector` outlives the group.
  Group(const p2p::Placement& placement, std::vector<int> members, const Selector& selector);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(members_.size()); }
  const std::vector<int>& members() const { return members_; }
  // A hash of the members, in their order.
  std::uint64_t hash() const { return hash_; }
  const Nodes& nodes() const { return *nodes_; }
  // Of this rank's node. Null if that has only one.
  const Levels* levels() const { return levels_.get(); }
  const Selector& selector() const { return selector_; }
  const Shortcuts& shortcuts(Op op) const { return shortcuts_[index(op)]; }

  // These two translate the group's ranks to the job's. They throw for a rank that the group lacks,
  // and job_ranks() also for one that is named twice.
  int job_rank(int rank) const {
    if (rank < 0 || rank >= size()) refuse(rank);
    return members_[rank];
  }
  std::vector<int> job_ranks(std::span<const int> ranks) const;
  // Translates a member's rank in the job to its rank in the group.
  int rank_of(int job_rank) const { return is_in_job_order_ ? job_rank : look_up(job_rank); }

  // The selector's choice, through a small cache for each thread. The result lasts until the thread
  // chooses again.
  const Choice& choose(const Situation& situation) const;

  // Of a call with equal blocks, and no operator that limits the choice.
  Situation situation(Op op, std::size_t bytes) const {
    return {.op = op, .ranks = size(), .bytes = bytes, .nodes = nodes_.get(), .levels = levels()};
  }

  // Whether the flat kernel runs every call of about this length that has a built-in operator.
  bool is_flat(Op op, std::size_t bytes) const {
    return SizeClasses{flat_[index(op)].load(std::memory_order_relaxed)}.contains(bytes) ||
           (shortcuts(op).shm.contains(bytes) && find_out_if_flat(op, bytes));
  }

 private:
  bool find_out_if_flat(Op op, std::size_t bytes) const;
  [[noreturn]] void refuse(int rank) const;
  int look_up(int job_rank) const;

  const Selector& selector_;
  std::vector<int> members_;
  bool is_in_job_order_;  // each member has its rank in the job
  std::uint64_t hash_;
  std::shared_ptr<const Nodes> nodes_;
  int rank_;
  std::unique_ptr<const Levels> levels_;
  std::uint64_t serial_;  // unlike an address, never used again
  PerOp<Shortcuts> shortcuts_;
  // The size classes that have been found to be flat, or not to be. They order nothing.
  mutable PerOp<std::atomic<std::uint64_t>> flat_{};
  mutable PerOp<std::atomic<std::uint64_t>> not_flat_{};
  mutable std::once_flag ranks_are_indexed_;
  mutable std::unordered_map<int, int> ranks_;  // by the job's rank, from the first look-up on
};

}  // namespace copse::coll
