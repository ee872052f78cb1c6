// The reduce of whole vectors. The pipelined ones are flows run backwards (pipelined.hpp).
#pragma once

#include "copse/schedule.hpp"
#include "trees/ordered.hpp"

namespace copse::coll {

// Partial results go up a k-nomial tree, a level a round, in rank order for every root.
// ceil(log_radix p) rounds, in each of which the root folds up to radix-1 vectors.
struct KnomialReduce : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    std::size_t children = 0;
    for (int size = call.ranks; size > 1; size = divide_up(size, call.radix())) {
      children += std::min(size, call.radix()) - 1;
    }
    const std::size_t bytes = children * call.bytes;
    const int levels = log_up(call.ranks, call.radix());
    return {levels, bytes, Path::overlapping(levels, children, bytes)};
  }

  int rounds() const override { return tree.levels(); }

  bool has_result() const { return call.rank == call.root || call.op == Op::allreduce; }

  std::size_t scratch_bytes() const override {
    return !has_result() && tree.weight(call.rank) > 1 ? call.bytes : 0;
  }

  void emit(int round, Steps& steps) const override {
    const int level = tree.levels() - 1 - round;
    const Region sum = has_result() ? call.result() : call.scratch(0, call.bytes);
    Region so_far = tree.group(call.rank, level + 1).size > 1 ? sum : call.contribution();
    tree.for_each_child(call.rank, level, [&](int child) {
      steps.receive_reduce(call, child, std::exchange(so_far, sum), sum);
    });
    if (tree.level(call.rank) == level) steps.send(tree.parent(call.rank), so_far);
  }

  trees::Ordered tree{call.ranks, call.root, call.radix()};
};

}  // namespace copse::coll
