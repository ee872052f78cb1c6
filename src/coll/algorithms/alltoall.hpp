#pragma once

#include "copse/schedule.hpp"

namespace copse::coll {

// Each rank sends straight to the one 1 ahead, 1 behind, 2 ahead and so on, and skips empty blocks.
// p-1 rounds, a window of them at a time. Best for long blocks.
//
// In place it needs room for one block. The one for the rank behind makes way for that rank's, and
// leaves in the next round, which fills the place of the block that has gone ahead.
struct PairwiseAlltoall : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return {call.ranks - 1, (call.ranks - 1) * call.bytes}; }

  int rounds() const override { return call.ranks - 1; }

  std::size_t scratch_bytes() const override {
    std::size_t longest = 0;
    for (int rank = 0; call.in_place && rank < call.ranks; ++rank)
      longest = std::max(longest, call.bytes_of(call.input_blocks(rank)));
    return longest;
  }

  void emit(int round, Steps& steps) const override {
    const bool goes_ahead = round % 2 == 0;
    const int distance = (round / 2 + 1) * (goes_ahead ? 1 : -1);
    const int target = call.ring().ahead(distance);
    const int source = call.ring().behind(distance);
    Region leaving = call.input_blocks(target);
    const Region arriving = call.output_blocks(source);
    if (call.in_place) {
      if (goes_ahead) steps.copy(arriving, call.scratch(0, call.bytes_of(arriving)));
      if (!goes_ahead || target == source) leaving = call.scratch(0, call.bytes_of(leaving));
    }
    if (call.bytes_of(leaving) > 0) steps.send(target, leaving);
    if (call.bytes_of(arriving) > 0) steps.receive(source, arriving);
    if (round == 0) steps.copy(call.input_blocks(call.rank), call.output_blocks(call.rank));
  }
};

// Bruck et al. (1997): a block that has to go i ranks back travels one digit of i at a time, and
// always sits i places past its holder's own, which is where it belongs at the end.
// ceil(log_radix p) rounds, but a block is sent once for each digit that is not zero.
struct BruckAlltoall : Schedule {
  using Schedule::Schedule;

  // How many numbers below p have this digit at the position that is worth `unit`.
  static int with_digit(const Call& call, std::int64_t unit, int digit) {
    const std::int64_t period = unit * call.radix();
    const std::int64_t rest = std::clamp(call.ranks % period - digit * unit, std::int64_t{0}, unit);
    return static_cast<int>(call.ranks / period * unit + rest);
  }

  static Cost cost(const Call& call) {
    Cost cost{0, 0};
    for (std::int64_t unit = 1; unit < call.ranks; unit *= call.radix(), ++cost.rounds) {
      cost.bytes += (call.ranks - with_digit(call, unit, 0)) * call.bytes;
      cost.path.messages +=
          std::min<std::int64_t>(call.radix(), divide_up<std::int64_t>(call.ranks, unit)) - 1;
    }
    cost.path.bytes = cost.bytes;
    return cost;
  }

  int rounds() const override { return log_up(call.ranks, call.radix()); }
  std::size_t scratch_bytes() const override { return call.ranks * call.bytes; }

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    if (round == 0) {
      steps.copy({.buffer = Buffer::input, .pattern = {call.rank, call.ranks, call.ranks - 1}},
                 call.output_blocks(call.rank, call.ranks));
    }
    // What leaves is packed first, because what arrives takes its place.
    for_each_digit(round, [&](int, const Region& places, const Region& packed) {
      steps.copy(places, packed);
    });
    for_each_digit(round, [&](int distance, const Region& places, const Region& packed) {
      steps.send(ring.behind(distance), packed);
      steps.receive(ring.ahead(distance), places);
    });
  }

  void for_each_digit(int round, auto visit) const {
    const auto unit = static_cast<int>(power(call.radix(), round));
    std::size_t offset_bytes = 0;
    for (int digit = 1; digit < call.radix() && digit <= (call.ranks - 1) / unit; ++digit) {
      const int count = with_digit(call, unit, digit);
      const BlockPattern places{call.ring().ahead(1L * digit * unit), count, unit * call.radix(),
                                unit};
      visit(digit * unit, Region{.pattern = places},
            call.scratch(offset_bytes, count * call.bytes));
      offset_bytes += count * call.bytes;
    }
  }
};

}  // namespace copse::coll
