// Bine trees and butterflies (De Sensi et al., 2025), for a power of two of ranks and root 0. Their
// partners are about a third nearer than a binomial tree's, so fewer messages leave a group of a
// dragonfly or a branch of a fat tree. They are here to be timed, and are not in copse's table.
#pragma once

#include "copse/schedule.hpp"

namespace copse::bench {

// The distances are 1, -1, 3, -5, 11 and so on. Odd ranks go the other way.
inline int bine_partner(int ranks, int rank, int step) {
  const std::int64_t distance = (1 - power(-2, step + 1)) / 3;
  return Ring{ranks, rank}.ahead(rank % 2 == 0 ? distance : -distance);
}

// The whole vector goes down the tree, the longest distance first. A reduce goes up.
struct BineTree : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    return {log_up(call.ranks), log_up(call.ranks) * call.bytes};
  }

  int rounds() const override { return log_up(call.ranks); }

  void emit(int round, Steps& steps) const override {
    const bool is_bcast = call.op == Op::bcast;
    const int step = is_bcast ? rounds() - 1 - round : round;
    const int partner = bine_partner(call.ranks, call.rank, step);
    if (is_reached(call.rank, step + 1)) {
      is_bcast ? steps.send(partner, call.result())
               : steps.receive_reduce(call, partner, call.result(), call.result());
    } else if (is_reached(partner, step + 1)) {
      is_bcast ? steps.receive(partner, call.result()) : steps.send(partner, call.result());
    }
  }

  // Whether the steps from the last down to this one bring the root's vector to a rank.
  bool is_reached(int rank, int step) const {
    if (step == rounds()) return rank == 0;
    return is_reached(rank, step + 1) || is_reached(bine_partner(call.ranks, rank, step), step + 1);
  }
};

// A reduce-scatter whose messages halve as the distances grow, and then the same backwards. Only
// the lengths and the order of the messages are right, and not which part of the vector each
// carries.
struct BineAllreduce : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return {2 * log_up(call.ranks), 2 * call.bytes}; }

  int rounds() const override { return 2 * log_up(call.ranks); }

  void emit(int round, Steps& steps) const override {
    const int step = std::min(round, rounds() - 1 - round);
    const int partner = bine_partner(call.ranks, call.rank, step);
    const std::size_t bytes = std::max<std::size_t>(call.bytes >> (step + 1), 1);
    const Region kept = call.result().slice(0, bytes);
    const Region given = call.result().slice(call.bytes >> (step + 1), bytes);
    steps.send(partner, step == round ? given : kept);
    step == round ? steps.receive_reduce(call, partner, kept, kept) : steps.receive(partner, given);
  }
};

}  // namespace copse::bench
