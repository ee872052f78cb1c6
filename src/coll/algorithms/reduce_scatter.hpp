// The circulant and the ring reduce-scatter also serve allreduce, whose partial results then stay
// in the output.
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
// p-1 rounds between neighbours for each segment of the blocks. Blocks start at different ranks, so
// the operator must commute.
class RingReduceScatter : public Schedule {
 public:
  explicit RingReduceScatter(const Call& given) : Schedule(given), longest_(given) {
    for (int block = 0; call.input_starts != nullptr && block < call.ranks; ++block)
      longest_.bytes = std::max(longest_.bytes, call.bytes_of(call.input_blocks(block)));
    // An allreduce has sliced its vector already. Rounds are counted in an int.
    longest_.parameters.segment_bytes =
        call.op == Op::allreduce ? call.bytes
                                 : std::max(call.parameters.segment_bytes,
                                            longest_.bytes / ((1 << 28) / call.ranks + 1));
  }

  static Cost cost(const Call& call) {
    return ring_cost(RingReduceScatter(call).rounds(), (call.ranks - 1) * call.bytes);
  }

  int rounds() const override { return longest_.segments() * (call.ranks - 1); }
  std::size_t scratch_bytes() const override { return 2 * longest_.segment_bytes(); }

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    const int hop = round % (call.ranks - 1);
    steps.send(ring.next(), hop == 0 ? segment_of(call.input_blocks(ring.previous()), round)
                                     : sum_of(round - 1));
    steps.receive_reduce(call, ring.previous(),
                         segment_of(call.input_blocks(arriving(round)), round), sum_of(round));
  }

 private:
  int arriving(int round) const { return call.ring().behind(round % (call.ranks - 1) + 2); }

  // Empty beyond the end of a block that is shorter than the longest.
  Region segment_of(const Region& block, int round) const {
    const std::size_t offset =
        std::min(round / (call.ranks - 1) * longest_.segment_bytes(), block.run.bytes);
    return block.slice(offset, std::min(longest_.segment_bytes(), block.run.bytes - offset));
  }

  Region sum_of(int round) const {
    const int block = arriving(round);
    if (call.op == Op::allreduce) return call.blocks(block);
    if (block == call.rank) return segment_of(call.own_block(), round);
    return call.scratch(round % 2 * longest_.segment_bytes(),
                        segment_of(call.input_blocks(block), round).run.bytes);
  }

  Call longest_;  // the longest block, as a vector that is cut into segments
};

// All blocks together go up a binomial tree, and rank 0 then sends each to its rank. q+1 rounds and
// far more bytes than the others, but the operator sees whole vectors.
struct TreeReduceScatter : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const int levels = log_up(call.ranks);
    const std::size_t bytes = call.bytes * call.ranks * levels;
    return {
        levels + 1,
        bytes,
        {static_cast<std::size_t>(levels + call.ranks - 1), bytes + (call.ranks - 1) * call.bytes}};
  }

  int rounds() const override { return tree.levels() + 1; }

  std::size_t scratch_bytes() const override {
    return tree.weight(call.rank) > 1 ? call.bytes_of(call.input_blocks(0, call.ranks)) : 0;
  }

  void emit(int round, Steps& steps) const override {
    if (round == tree.levels()) return scatter(steps);
    const int level = tree.levels() - 1 - round;
    const Region sum = call.blocks_in(Buffer::scratch, 0, call.ranks);
    const Region so_far =
        tree.group(call.rank, level + 1).size > 1 ? sum : call.input_blocks(0, call.ranks);
    tree.for_each_child(call.rank, level,
                        [&](int child) { steps.receive_reduce(call, child, so_far, sum); });
    if (tree.level(call.rank) == level) steps.send(tree.parent(call.rank), so_far);
  }

  void scatter(Steps& steps) const {
    if (call.rank != 0) return steps.receive(0, call.own_block());
    for (int rank = 1; rank < call.ranks; ++rank)
      steps.send(rank, call.blocks_in(Buffer::scratch, rank, 1));
    steps.copy(call.blocks_in(Buffer::scratch, 0, 1), call.own_block());
  }

  trees::Ordered tree{call.ranks, 0, 2};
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
    trees::RankRange group{0, call.ranks};
    int level = 0;
    for (; half(group, source).contains(call.rank); ++level) group = half(group, source);
    absorb(half(group, source), source, level, levels_, steps);
    if (round == rounds() - 1) combine({0, call.ranks}, 0, steps);
  }

 private:
  static trees::RankRange half(trees::RankRange group, int rank) {
    return group.part(group.part_of(rank, 2), 2);
  }
  Region held(int slot) const { return call.scratch(slot * own_bytes_, own_bytes_); }

  void absorb(trees::RankRange group, int source, int slot, int spare, Steps& steps) const {
    if (group.size == 1) return steps.receive(source, held(slot));
    if (group.part_of(source, 2) == 1) return absorb(group.part(1, 2), source, slot, spare, steps);
    absorb(group.part(0, 2), source, spare, spare + 1, steps);
    if (source == group.first) steps.prepend(held(spare), held(slot));
  }

  void combine(trees::RankRange group, int level, Steps& steps) const {
    if (group.size == 1) return steps.copy(call.input_blocks(call.rank), call.own_block());
    combine(half(group, call.rank), level + 1, steps);
    group.part_of(call.rank, 2) == 0 ? steps.append(held(level), call.own_block())
                                     : steps.prepend(held(level), call.own_block());
  }

  int levels_ = log_up(call.ranks);
  std::size_t own_bytes_ = call.bytes_of(call.own_block());
};

}  // namespace copse::coll
