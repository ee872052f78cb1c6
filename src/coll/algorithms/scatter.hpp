// The scatters, which are also the gathers when they are run backwards.
#pragma once

#include "copse/schedule.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

template <class Scatter>
struct Backwards : Scatter {
  using Scatter::Scatter;

  void emit(int round, Steps& steps) const override {
    steps.reversed([&] { Scatter::emit(this->rounds() - 1 - round, steps); });
  }
};

// The root sends each block straight to its rank, a window of them at a time, and skips empty ones.
// p-1 rounds, and nothing is relayed. Best for long blocks.
struct LinearScatter : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return {call.ranks - 1, (call.ranks - 1) * call.bytes}; }

  int rounds() const override { return call.ranks - 1; }

  void emit(int round, Steps& steps) const override {
    const int target = Ring{call.ranks, call.root}.ahead(round + 1);
    if (call.rank == target && call.bytes > 0) steps.receive(call.root, call.own_block());
    if (call.rank != call.root) return;
    if (call.bytes_of(call.blocks(target)) > 0) steps.send(target, call.blocks(target));
    if (round == 0) steps.copy(call.blocks(call.root), call.own_block());
  }
};

// Each subtree's blocks go down a k-nomial tree as one message. ceil(log_radix p) rounds, and the
// root still sends each block once. Best for short blocks.
struct KnomialScatter : Schedule {
  using Schedule::Schedule;

  // Relays add to the path: the last block crosses a link at every level.
  static Cost cost(const Call& call) {
    const trees::Knomial tree(call.ranks, 0, call.radix());
    const std::size_t bytes = (call.ranks - 1) * call.bytes;
    Cost cost{tree.levels(), bytes, {tree.root_degree(), bytes + (tree.levels() - 1) * call.bytes}};
    cost.scratch_bytes = call.ranks / 2 * call.bytes;
    // The last node's blocks go on down its own part of the tree.
    const int size = call.nodes->count() > 1 ? call.nodes->largest() : 1;
    cost.path_in_node = {static_cast<std::size_t>(log_up(size)), (size - 1) * call.bytes};
    return cost;
  }

  int rounds() const override { return tree.levels(); }

  std::size_t scratch_bytes() const override {
    const int weight = tree.weight(call.rank);
    return call.rank == call.root || weight == 1 ? 0 : weight * call.bytes;
  }

  // Where this rank keeps the blocks of `count` ranks from `first` on.
  Region held(int first, int count) const {
    if (call.rank == call.root) return call.blocks(first, count);
    if (scratch_bytes() == 0) return call.own_block();
    return call.scratch(call.ring().position(first) * call.bytes, count * call.bytes);
  }

  void emit(int round, Steps& steps) const override {
    const auto subtree = [&](int top) { return held(top, tree.weight(top)); };
    if (tree.level(call.rank) == round) steps.receive(tree.parent(call.rank), subtree(call.rank));
    tree.for_each_child(call.rank, round, [&](int child) { steps.send(child, subtree(child)); });
    if (round == tree.levels() - 1) steps.copy(held(call.rank, 1), call.own_block());
  }

  trees::Knomial tree{call.ranks, call.root, call.radix()};
};

}  // namespace copse::coll
