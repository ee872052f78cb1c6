#pragma once

#include "copse/schedule.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

// Dissemination (Hensgen, Finkel and Manber, 1988): after round t a rank has heard, directly or
// not, from the radix^(t+1) ranks up to itself. ceil(log_radix p) rounds.
struct DisseminationBarrier : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const trees::Knomial tree(call.ranks, 0, call.radix());  // its root has the same distances
    return {tree.levels(), 0, {tree.root_degree(), 0}};
  }

  int rounds() const override { return log_up(call.ranks, call.radix()); }

  void emit(int round, Steps& steps) const override {
    const std::int64_t step = power(call.radix(), round);
    const std::int64_t end = std::min<std::int64_t>(step * call.radix(), call.ranks);
    for (auto hop = step; hop < end; hop += step) steps.send(call.ring().ahead(hop), {});
    for (auto hop = step; hop < end; hop += step) steps.receive(call.ring().behind(hop), {});
  }
};

// Signals go up a k-nomial tree and come down again: twice the rounds of dissemination, but only
// 2(p-1) messages.
struct TreeBarrier : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const trees::Knomial tree(call.ranks, 0, call.radix());
    return {2 * tree.levels(), 0, {2 * tree.root_degree(), 0}};
  }

  int rounds() const override { return 2 * tree.levels(); }

  void emit(int round, Steps& steps) const override {
    if (round >= tree.levels()) return descend(round - tree.levels(), steps);
    steps.reversed([&] { descend(tree.levels() - 1 - round, steps); });
  }

  void descend(int level, Steps& steps) const {
    if (tree.level(call.rank) == level) steps.receive(tree.parent(call.rank), {});
    tree.for_each_child(call.rank, level, [&](int child) { steps.send(child, {}); });
  }

  trees::Knomial tree{call.ranks, 0, call.radix()};
};

}  // namespace copse::coll
