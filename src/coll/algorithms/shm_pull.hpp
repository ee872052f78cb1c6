// Schedules that copy each block once, through the kernel, straight from its owner's buffer.
#pragma once

#include "copse/schedule.hpp"

namespace copse::coll {

// A scatter in which all ranks copy at once, straight from the root's memory. The kernel copies
// several times slower than a rank would, so it pays only where the root has many long blocks.
struct ShmPullScatter : Schedule {
  using Schedule::Schedule;

  // Set by bench/race. A pull also keeps the root's page tables busy for as long as 40 flags take.
  static Cost cost(const Call& call) {
    const std::size_t readers = call.ranks - 1;
    return {.rounds = 1,
            .path = {},
            .memory = {3, 40 * readers, 4 * call.bytes, 40 * readers, call.ranks * call.bytes}};
  }

  int rounds() const override { return 1; }

  void emit(int /*round*/, Steps& steps) const override {
    if (call.rank != call.root)
      return steps.pull(call.root, {call.rank * call.bytes}, call.own_block());
    steps.lend(call.node_ranks(), call.blocks(0, call.ranks));
    steps.copy(call.blocks(call.root), call.own_block());
    steps.take_back(call.node_ranks(), call.blocks(0, call.ranks));
  }
};

// An alltoall. Each rank lends a block to the one 1 ahead, then 2 ahead and so on, and in
// the next round pulls from as far behind. So a rank's page tables have one reader at a time.
struct ShmPullAlltoall : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const std::size_t others = call.ranks - 1;
    const MemoryCost each{2, 40, 4 * call.bytes, 40UL * call.ranks, 4 * call.bytes * call.ranks};
    return {.rounds = 2 * (call.ranks - 1), .path = {}, .memory = others * each};
  }

  int rounds() const override { return 2 * (call.ranks - 1); }

  void emit(int round, Steps& steps) const override {
    const int target = call.ring().ahead(round / 2 + 1);
    const int source = call.ring().behind(round / 2 + 1);
    if (round % 2 == 0) return steps.lend(call.only(target), call.input_blocks(target));
    steps.pull(source, {.is_previous = true}, call.output_blocks(source));
    if (round == rounds() - 1)
      steps.copy(call.input_blocks(call.rank), call.output_blocks(call.rank));
    steps.take_back(call.only(target), call.input_blocks(target));
  }
};

}  // namespace copse::coll
