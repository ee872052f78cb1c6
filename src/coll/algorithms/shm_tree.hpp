#pragma once

#include "coll/algorithms/exchange.hpp"

namespace copse::coll {

// One rank's steps in the tree of its node's Levels, so that a rank polls only a few flags, and
// data crosses each level once. `top` leads every team that it is spoken for in. Each direction
// takes one round for a level.
class NodeTree {
 public:
  NodeTree(const Call& call, int top) : NodeTree(call, top, call.level_count()) {}
  // Of the first `levels` only, so that each team of the last has a tree of its own.
  NodeTree(const Call& call, int top, int levels)
      : call_(call), top_(top), levels_(levels), exit_(exit_level(call.rank)) {}

  // The same on all ranks of the communicator.
  static int most_levels(const Call& call) {
    if (call.nodes->count() == 1) return call.level_count();
    return call.nodes->largest() <= Levels::most_flat_ranks ? 1 : Levels::most;
  }

  static MemoryCost reduce_cost(const Call& call, std::size_t bytes) {
    const auto [levels, children] = shape(call);
    const std::size_t others = call.nodes->largest() - 1;
    return {levels, children, (levels + children) * bytes, others, 2 * others * bytes};
  }
  static MemoryCost bcast_cost(const Call& call, std::size_t bytes) {
    const std::size_t levels = shape(call).levels;
    const std::size_t others = call.nodes->largest() - 1;
    return {levels, levels, 2 * levels * bytes, others, (others + 1 + others / 8) * bytes};
  }

  // Whether this rank needs room for a partial result.
  bool folds() const { return exit_ > 0; }

  void reduce(int level, const Region& operand, const Region& sum, Steps& steps) const {
    if (level > exit_ || level >= levels_) return;
    const Region& so_far = level > 0 ? sum : operand;
    if (level == exit_) return publish(so_far, call_.only(leader(level, call_.rank)), steps);
    const int own = level > 0 ? call_.team(level - 1, call_.rank).front() : call_.rank;
    steps.reduce_from(call_.team(level, call_.rank), {.is_last_use = true}, own, so_far, sum);
  }

  // At the next level, all that are left fold each other's sums.
  void allreduce_above(const Region& sum, Steps& steps) const {
    if (exit_ < levels_) return;
    publish(sum, call_.team(levels_, call_.rank), steps);
    steps.reduce_from(call_.team(levels_, call_.rank), {}, call_.rank, sum, sum);
  }

  void bcast(int round, const Region& data, Steps& steps) const {
    if (exit_ < levels_) {
      const int parent = leader(exit_, call_.rank);
      if (round == levels_ - exit_level(parent)) steps.read(parent, {}, data);
    }
    if (round != levels_ - exit_ || exit_ == 0 || call_.node_ranks().size() == 1) return;
    publish(data, call_.team(0, call_.rank), steps);
    for (int level = 1; level < exit_; ++level) steps.publish(call_.team(level, call_.rank));
  }

 private:
  struct TreeShape {
    std::size_t levels = 0;
    std::size_t children = 0;  // of the top
  };

  // Other nodes' levels are not known, and are taken to have teams of eight.
  static TreeShape shape(const Call& call) {
    TreeShape found;
    if (call.nodes->count() == 1) {
      for (int level = 0; level < call.level_count(); ++level, ++found.levels)
        found.children += call.team(level, 0).size() - 1;
      return found;
    }
    const int largest = call.nodes->largest();
    const int team = largest <= Levels::most_flat_ranks ? Levels::most_flat_ranks : 8;
    for (int size = largest; size > 1; size = divide_up(size, team), ++found.levels)
      found.children += std::min(size, team) - 1;
    return found;
  }

  int leader(int level, int rank) const {
    const Ranks team = call_.team(level, rank);
    return team.data() == call_.team(level, top_).data() ? top_ : team.front();
  }
  // The first level at which a rank does not lead.
  int exit_level(int rank) const {
    int level = 0;
    while (level < levels_ && leader(level, rank) == rank) ++level;
    return level;
  }

  void publish(const Region& data, Ranks readers, Steps& steps) const {
    if (const std::size_t bytes = call_.bytes_of(data); bytes > 0)
      steps.copy(data, Call::shared(0, bytes));
    steps.publish(readers);
  }

  const Call& call_;
  int top_;
  int levels_;
  int exit_;
};

// Barrier, bcast, reduce and allreduce within one node: each piece goes up the tree, or down, or
// both. In the last case the ranks of the top level swap their sums, so L levels take 2L - 1 hops.
// Best for short calls on many ranks.
class ShmTree : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const ShmTree schedule(call);
    const std::size_t piece_bytes = std::min(call.bytes, schedule.pieces_.slice_bytes);
    MemoryCost first = executor_start;
    if (schedule.up_ > 0) first = first + NodeTree::reduce_cost(call, piece_bytes);
    if (schedule.down_ > 0) first = first + NodeTree::bcast_cost(call, piece_bytes);
    first.hops -= schedule.swaps_;
    // Pieces of a bcast follow each other, and each costs a relay two copies.
    MemoryCost each = first;
    if (call.op == Op::bcast) each = {0, 1, 2 * piece_bytes, first.all_flags, first.all_bytes};
    return {.rounds = schedule.rounds(),
            .path = {},
            .is_bound = true,
            .memory = first + (schedule.pieces_.count - 1) * each};
  }

  int rounds() const override { return pieces_.count * turns_; }
  std::size_t scratch_bytes() const override {
    return has_result() || !tree_.folds() ? 0 : pieces_.slice_bytes;
  }

  void emit(int round, Steps& steps) const override {
    const int turn = round % turns_;
    const Region result = pieces_.slice(call, call.result(), round / turns_);
    if (turn >= up_ + swaps_) return tree_.bcast(turn - up_ - swaps_, result, steps);
    if (turn == up_) return tree_.allreduce_above(result, steps);
    tree_.reduce(turn, pieces_.slice(call, call.contribution(), round / turns_),
                 has_result() ? result : call.scratch(0, result.run.bytes), steps);
  }

 private:
  bool has_result() const { return call.op != Op::reduce || call.rank == call.root; }

  // With one level, that would be `shm_flat`.
  int swaps_ = !traits(call.op).rooted && call.level_count() > 1 ? 1 : 0;
  NodeTree tree_{call, call.root, call.level_count() - swaps_};
  Pieces pieces_{call, call.bytes, 1,
                 call.op == Op::barrier ? most_published_bytes : call.parameters.segment_bytes};
  int up_ = call.op == Op::bcast ? 0 : call.level_count() - swaps_;
  int down_ = call.op == Op::reduce ? 0 : call.level_count() - swaps_;
  int turns_ = up_ + swaps_ + down_;
};

}  // namespace copse::coll
