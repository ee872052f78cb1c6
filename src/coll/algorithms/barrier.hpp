// A signal is a message without data. It leaves only when all earlier signals have arrived.
#pragma once

#include "coll/schedule.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

// Dissemination (Hensgen, Finkel and Manber, 1988): after round t a rank has heard, directly or
// not, from the radix^(t+1) ranks up to itself. ceil(log_radix p) rounds.
struct DisseminationBarrier {
  static int rounds(const Call& call) { return log_up(call.ranks, call.radix()); }

  static void emit(const Call& call, int round, Steps& steps) {
    const std::int64_t step = power(call.radix(), round);
    const std::int64_t end = std::min<std::int64_t>(step * call.radix(), call.ranks);
    for (auto hop = step; hop < end; hop += step) steps.send(call.ring().ahead(hop), {});
    for (auto hop = step; hop < end; hop += step) steps.receive(call.ring().behind(hop), {});
  }
};

// Signals go up a k-nomial tree and come down again: twice the rounds of dissemination, but only
// 2(p-1) messages.
struct TreeBarrier {
  static int rounds(const Call& call) { return 2 * log_up(call.ranks, call.radix()); }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Knomial tree(call.ranks, 0, call.radix());
    const bool rising = round < tree.levels();
    const int level = rising ? tree.levels() - 1 - round : round - tree.levels();
    if (tree.level(call.rank) == level) steps.receive(tree.parent(call.rank), {});
    tree.for_each_child(call.rank, level, [&](int child) { steps.send(child, {}); });
    if (rising) steps.reverse();
  }
};

}  // namespace copse::coll
