#pragma once

#include "coll/schedule.hpp"
#include "trees/ordered.hpp"

namespace copse::coll {

// Partial results go up a k-nomial tree, a level a round, in rank order for every root.
// ceil(log_radix p) rounds, in each of which the root folds up to radix-1 vectors.
struct KnomialReduce {
  static trees::Ordered tree(const Call& call) { return {call.ranks, call.root, call.radix()}; }
  static int rounds(const Call& call) { return tree(call).levels(); }

  static std::size_t scratch_bytes(const Call& call) {
    return call.rank != call.root && tree(call).weight(call.rank) > 1 ? call.bytes : 0;
  }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Ordered tree = KnomialReduce::tree(call);
    const int level = tree.levels() - 1 - round;
    const Region sum = call.rank == call.root ? call.result() : Call::scratch(call.bytes);
    Region so_far = tree.group(call.rank, level + 1).size > 1 ? sum : call.contribution();
    tree.for_each_child(call.rank, level, [&](int child) {
      steps.receive_reduce(call, child, std::exchange(so_far, sum), sum);
    });
    if (tree.level(call.rank) == level) steps.send(tree.parent(call.rank), so_far);
  }
};

}  // namespace copse::coll
