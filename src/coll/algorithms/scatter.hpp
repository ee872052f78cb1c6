// Run backwards, these are the gathers.
#pragma once

#include "coll/schedule.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

// The root sends each block straight to its rank, a window of them at a time. p-1 rounds, and
// nothing is relayed. Best for long blocks.
struct LinearScatter {
  static int rounds(const Call& call) { return call.ranks - 1; }

  static void emit(const Call& call, int round, Steps& steps) {
    const int target = trees::Ring{call.ranks, call.root}.ahead(round + 1);
    if (call.rank == target) steps.receive(call.root, call.own_block());
    if (call.rank != call.root) return;
    steps.send(target, call.blocks(target));
    if (round == 0) steps.copy(call.blocks(call.root), call.own_block());
  }
};

// Each subtree's blocks go down a k-nomial tree as one message. ceil(log_radix p) rounds, and the
// root still sends each block once. Best for short blocks.
struct KnomialScatter {
  static trees::Knomial tree(const Call& call) { return {call.ranks, call.root, call.radix()}; }
  static int rounds(const Call& call) { return tree(call).levels(); }

  static std::size_t scratch_bytes(const Call& call) {
    const int weight = tree(call).weight(call.rank);
    return call.rank == call.root || weight == 1 ? 0 : weight * call.bytes;
  }

  // Where this rank keeps the blocks of `count` ranks from `first` on.
  static Region held(const Call& call, int first, int count) {
    if (call.rank == call.root) return call.blocks(first, count);
    if (scratch_bytes(call) == 0) return call.own_block();
    return Call::scratch(scratch_bytes(call))
        .slice(call.ring().position(first) * call.bytes, count * call.bytes);
  }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Knomial tree = KnomialScatter::tree(call);
    const auto subtree = [&](int top) { return held(call, top, tree.weight(top)); };
    if (tree.level(call.rank) == round) steps.receive(tree.parent(call.rank), subtree(call.rank));
    tree.for_each_child(call.rank, round, [&](int child) { steps.send(child, subtree(child)); });
    if (round == tree.levels() - 1) steps.copy(held(call, call.rank, 1), call.own_block());
  }
};

}  // namespace copse::coll
