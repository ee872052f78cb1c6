// The broadcasts of whole vectors. The pipelined ones are in flows.hpp.
#pragma once

#include "copse/schedule.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

// The vector goes down a k-nomial tree, a level a round. ceil(log_radix p) rounds, in each of which
// the root sends up to radix-1 copies. Best for short vectors.
struct KnomialBcast : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const trees::Knomial tree(call.ranks, 0, call.radix());
    const std::size_t bytes = tree.root_degree() * call.bytes;
    return {tree.levels(), bytes, Path::overlapping(tree.levels(), tree.root_degree(), bytes)};
  }

  int rounds() const override { return tree.levels(); }

  void emit(int round, Steps& steps) const override {
    if (tree.level(call.rank) == round) steps.receive(tree.parent(call.rank), call.result());
    tree.for_each_child(call.rank, round, [&](int child) { steps.send(child, call.result()); });
  }

  trees::Knomial tree{call.ranks, call.root, call.radix()};
};

// Van de Geijn's: a binomial scatter of the vector's blocks, and then a ring that brings each rank
// those which it lacks. q + p - 1 rounds, and 2(p-1)/p of the vector leaves the root.
struct ScatterAllgatherBcast : Schedule {
  using Schedule::Schedule;

  static int segments_in_slice(const Call&) { return 2; }

  static Cost cost(const Call& call) {
    return {log_up(call.ranks) + call.ranks - 1, 2 * (call.bytes - call.bytes / call.ranks)};
  }

  int rounds() const override { return tree.levels() + call.ranks - 1; }

  void emit(int round, Steps& steps) const override {
    round < tree.levels() ? scatter(round, steps) : circulate(round - tree.levels(), steps);
  }

  void scatter(int level, Steps& steps) const {
    const auto subtree = [&](int top) { return call.blocks(top, tree.weight(top)); };
    if (tree.level(call.rank) == level) steps.receive(tree.parent(call.rank), subtree(call.rank));
    tree.for_each_child(call.rank, level, [&](int child) { steps.send(child, subtree(child)); });
  }

  void circulate(int turn, Steps& steps) const {
    const Ring ring = call.ring();
    const auto lacks = [&](int rank) { return turn < call.ranks - tree.weight(rank); };
    if (lacks(ring.next())) steps.send(ring.next(), call.blocks(ring.behind(turn)));
    if (lacks(call.rank)) steps.receive(ring.previous(), call.blocks(ring.behind(turn + 1)));
  }

  trees::Knomial tree = trees::Knomial::binomial(call.ranks, call.root);
};

}  // namespace copse::coll
