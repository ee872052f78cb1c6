// The first two also serve allreduce, whose partial results then stay in the output.
#pragma once

#include "copse/schedule.hpp"
#include "trees/circulant.hpp"
#include "trees/ordered.hpp"

namespace copse::coll {

// Träff (2024): each round passes the farther half of a rank's open blocks along a skip of the
// circulant graph. q rounds and p-1 blocks for every p, for commutative operators.
struct CirculantReduceScatter : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return {log_up(call.ranks), (call.ranks - 1) * call.bytes}; }

  int rounds() const override { return graph.levels(); }

  // Only the half from this rank's block on is touched.
  std::size_t scratch_bytes() const override {
    const bool needs_none = call.op == Op::allreduce || call.ranks == 2;
    return needs_none ? 0 : call.bytes_of(call.input_blocks(0, call.ranks));
  }

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    const int level = graph.levels() - 1 - round;
    const int skip = graph.skip(level);
    const int count = graph.skip(level + 1) - skip;
    const Buffer sums = call.op == Op::allreduce ? Buffer::output : Buffer::scratch;
    const auto so_far = [&](int first, int blocks) {
      return round == 0 ? call.input_blocks(first, blocks) : call.blocks_in(sums, first, blocks);
    };
    const bool is_final = level == 0 && call.op != Op::allreduce;
    steps.send(ring.ahead(skip), so_far(ring.ahead(skip), count));
    steps.receive_reduce(call, ring.behind(skip), so_far(call.rank, count),
                         is_final ? call.own_block() : call.blocks_in(sums, call.rank, count));
    if (count < skip) {  // the middle block of an odd number sits this round out
      steps.copy(so_far(ring.ahead(count), 1), call.blocks_in(sums, ring.ahead(count), 1));
    }
  }

  trees::Circulant graph{call.ranks};
};

// Each block goes once round the ring, collecting contributions, and ends at its own rank.
// p-1 rounds between neighbours. Blocks start at different ranks, so the operator must commute.
class RingReduceScatter : public Schedule {
 public:
  explicit RingReduceScatter(const Call& given) : Schedule(given) {
    if (call.input_starts == nullptr) return;
    for (int block = 0; block < call.ranks; ++block) {
      longest_bytes_ = std::max(longest_bytes_, call.bytes_of(call.input_blocks(block)));
    }
  }

  static Cost cost(const Call& call) {
    return ring_cost(call.ranks - 1, (call.ranks - 1) * call.bytes);
  }

  int rounds() const override { return call.ranks - 1; }
  std::size_t scratch_bytes() const override { return 2 * longest_bytes_; }

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    steps.send(ring.next(), round == 0 ? call.input_blocks(ring.previous()) : sum_of(round - 1));
    steps.receive_reduce(call, ring.previous(), call.input_blocks(ring.behind(round + 2)),
                         sum_of(round));
  }

 private:
  Region sum_of(int round) const {
    const int block = call.ring().behind(round + 2);
    if (call.op == Op::allreduce) return call.blocks(block);
    if (block == call.rank) return call.own_block();
    return call.scratch(round % 2 * longest_bytes_, call.bytes_of(call.input_blocks(block)));
  }

  std::size_t longest_bytes_ = call.bytes;
};

// Every contribution goes straight to its block's rank, which folds them in the canonical order.
// p-1 rounds. Each level of halving has one half that this rank is not in; such a half arrives from
// its last rank to its first, and is summed in a slot of its own until the end.
class PairwiseReduceScatter : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return {call.ranks - 1, (call.ranks - 1) * call.bytes}; }

  int rounds() const override { return call.ranks - 1; }
  std::size_t scratch_bytes() const override { return (2 * levels_ - 1) * own_bytes_; }

  void emit(int round, Steps& steps) const override {
    const int target = call.ring().ahead(round + 1);
    const int source = call.ring().behind(round + 1);
    steps.send(target, call.input_blocks(target));
    trees::Group group{0, call.ranks};
    int level = 0;
    for (; half(group, source).contains(call.rank); ++level) group = half(group, source);
    absorb(half(group, source), source, level, levels_, steps);
    if (round == rounds() - 1) combine({0, call.ranks}, 0, steps);
  }

 private:
  static trees::Group half(trees::Group group, int rank) {
    return group.part(group.part_of(rank, 2), 2);
  }
  Region held(int slot) const { return call.scratch(slot * own_bytes_, own_bytes_); }

  void absorb(trees::Group group, int source, int slot, int spare, Steps& steps) const {
    if (group.size == 1) return steps.receive(source, held(slot));
    if (group.part_of(source, 2) == 1) return absorb(group.part(1, 2), source, slot, spare, steps);
    absorb(group.part(0, 2), source, spare, spare + 1, steps);
    if (source == group.first) steps.prepend(held(spare), held(slot));
  }

  void combine(trees::Group group, int level, Steps& steps) const {
    if (group.size == 1) return steps.copy(call.input_blocks(call.rank), call.own_block());
    combine(half(group, call.rank), level + 1, steps);
    group.part_of(call.rank, 2) == 0 ? steps.append(held(level), call.own_block())
                                     : steps.prepend(held(level), call.own_block());
  }

  int levels_ = log_up(call.ranks);
  std::size_t own_bytes_ = call.bytes_of(call.own_block());
};

}  // namespace copse::coll
