#pragma once

#include "coll/schedule.hpp"
#include "trees/kary.hpp"
#include "trees/knomial.hpp"
#include "trees/two_tree.hpp"

namespace copse::coll {

// The whole vector goes down a k-nomial tree, a level a round. ceil(log_radix p) rounds, in each
// of which the root sends up to radix-1 copies. Best for short vectors.
struct KnomialBcast {
  static int rounds(const Call& call) { return log_up(call.ranks, call.radix()); }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Knomial tree(call.ranks, call.root, call.radix());
    if (tree.level(call.rank) == round) steps.receive(tree.parent(call.rank), call.result());
    tree.for_each_child(call.rank, round, [&](int child) { steps.send(child, call.result()); });
  }
};

// k segments follow each other down a chain (radix 1) or a k-ary tree of height h.
// k+h-1 rounds, and radix copies of the vector leave an inner rank.
struct PipelineBcast {
  static trees::Kary tree(const Call& call) { return {call.ranks, call.root, call.radix()}; }
  static int rounds(const Call& call) { return call.segments() + tree(call).height() - 1; }

  static void emit(const Call& call, int round, Steps& steps) {
    const int leaving = round - tree(call).depth(call.rank);
    const int arriving = leaving + 1;
    if (leaving >= 0 && leaving < call.segments()) {
      tree(call).for_each_child(
          call.rank, [&](int child) { steps.send(child, call.segment(call.result(), leaving)); });
    }
    if (call.rank != call.root && arriving >= 0 && arriving < call.segments()) {
      steps.receive(tree(call).parent(call.rank), call.segment(call.result(), arriving));
    }
  }
};

// Two binary trees carry every other segment each (Sanders, Speck and Träff, 2009). A rank has
// children in only one, so no link carries more than the vector. At most k + 2 ceil(log2 p) - 1
// rounds. Best for long vectors.
struct TwoTreeBcast {
  static int rounds(const Call& call) {
    return trees::TwoTree(call.ranks, call.root, 0).latest_arrival() + call.segments();
  }

  static void emit(const Call& call, int round, Steps& steps) {
    for (const int side : {0, 1}) {
      const trees::TwoTree tree(call.ranks, call.root, side);
      // An edge carries its tree's next segment in every second round.
      const auto if_due = [&](int child, auto move) {
        const int elapsed = round - tree.arrival(child);
        if (elapsed >= 0 && elapsed % 2 == 0 && elapsed + side < call.segments()) {
          move(call.segment(call.result(), elapsed + side));
        }
      };
      tree.for_each_child(call.rank, [&](int child) {
        if_due(child, [&](const Region& segment) { steps.send(child, segment); });
      });
      if (call.rank == call.root) continue;
      if_due(call.rank,
             [&](const Region& segment) { steps.receive(tree.parent(call.rank), segment); });
    }
  }
};

}  // namespace copse::coll
