// Schedules that copy each block once, straight from its owner's buffer. Their costs assume that
// this takes the kernel, as it does for all but shared arrays.
#pragma once

#include "copse/schedule.hpp"

namespace copse::coll {

// A scatter in which all ranks copy at once, straight from the root's memory. Where the kernel
// copies several times slower than a rank would, it pays only if the root has many long blocks.
struct ShmPullScatter : Schedule {
  using Schedule::Schedule;

  // Set by bench/race. A pull also keeps the root's page tables busy for as long as 40 flags take.
  static Cost cost(const Call& call) {
    const std::size_t readers = call.ranks - 1;
    return {.rounds = 1,
            .path = {},
            .memory = {.hops = 3,
                       .flags = 40 * readers,
                       .all_flags = 40 * readers,
                       .all_bytes = call.ranks * call.bytes,
                       .pulled_bytes = call.bytes}};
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

// An alltoall. In each of p stages the ranks form pairs, which lend each other a block and pull it,
// slice by slice. So a rank's page tables have one reader at a time, and a call in place needs room
// for only one slice. In the stage in which a rank is paired with itself, it copies its own block.
struct ShmPullAlltoall : Schedule {
  using Schedule::Schedule;

  static constexpr std::size_t slice_bytes = mib;
  static int slices(const Call& call) {
    return static_cast<int>(divide_up(call.bytes, slice_bytes));
  }

  static Cost cost(const Call& call) {
    const std::size_t ranks = call.ranks;
    const MemoryCost each{.hops = 2UL * slices(call),
                          .flags = 40,
                          .all_flags = 40 * ranks,
                          .pulled_bytes = call.bytes,
                          .all_pulled_bytes = ranks * call.bytes};
    const MemoryCost own{.bytes = call.bytes, .all_bytes = ranks * call.bytes};
    return {
        .rounds = 2 * call.ranks * slices(call), .path = {}, .memory = (ranks - 1) * each + own};
  }

  int rounds() const override { return 2 * call.ranks * slices(call); }
  std::size_t scratch_bytes() const override {
    return call.in_place ? std::min(call.bytes, slice_bytes) : 0;
  }

  void emit(int round, Steps& steps) const override {
    const int stage = round / 2 / slices(call);
    const int partner = (stage + call.ranks - call.rank) % call.ranks;
    const std::size_t offset_bytes = round / 2 % slices(call) * slice_bytes;
    const Region leaving = call.excerpt(call.input_blocks(partner), offset_bytes, slice_bytes);
    const Region arriving = call.excerpt(call.output_blocks(partner), offset_bytes, slice_bytes);
    const Region lent = call.in_place ? call.scratch(0, leaving.run.bytes) : leaving;
    if (partner == call.rank) {
      if (round % 2 == 0) steps.copy(leaving, arriving);
    } else if (round % 2 == 0) {
      steps.copy(leaving, lent);
      steps.lend(call.only(partner), lent);
    } else {
      steps.pull(partner, {.is_previous = true}, arriving);
      steps.take_back(call.only(partner), lent);
    }
  }
};

}  // namespace copse::coll
