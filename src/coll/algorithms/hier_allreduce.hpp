#pragma once

#include <array>

#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/node_stages.hpp"
#include "coll/algorithms/sliced.hpp"

namespace copse::coll {

// Slices of the vector pass through three stages, which work at once on three of them: inwards in
// each node, across the network, and outwards in each node. `Stages` is made for the longest slice.
template <class Stages>
class HierAllreduce : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierAllreduce schedule(call);
    const std::size_t slices = schedule.slices_.count();
    const Cost each = schedule.stages_.cost();
    return {.rounds = schedule.rounds(),
            .bytes = slices * each.bytes,
            .path = {slices * each.path.messages,
                     each.path.bytes * divide_up(call.bytes * 64, schedule.longest_.bytes) / 64},
            .is_bound = true,
            .memory = each.memory,
            .overlapped_memory = (slices - 1) * each.memory};
  }

  int rounds() const override { return (slices_.count() + 2 * lag_) * step_rounds(); }

  void emit(int round, Steps& steps) const override {
    int turn = round % step_rounds();
    int slice = round / step_rounds();
    std::size_t stage = 0;
    for (; turn >= rounds_[stage]; slice -= lag_) turn -= rounds_[stage++];
    if (slice < 0 || slice >= slices_.count()) return;
    if (stage == 0) stages_.inwards(slices_[slice], turn, steps);
    if (stage == 1) stages_.across(slices_[slice], turn, steps);
    if (stage == 2) stages_.outwards(slices_[slice], turn, steps);
  }

 private:
  int step_rounds() const { return rounds_[0] + rounds_[1] + rounds_[2]; }

  Slices<Stages> slices_{call};
  Call longest_ = slices_[0];
  Stages stages_{longest_};
  std::array<int, 3> rounds_ = stages_.rounds();
  int lag_ = slices_.count() > 1 ? 1 : 0;
};

// A reduce to each node's leader, the allreduce `Across` among the leaders, and a bcast.
template <class Across>
class OneLeader {
 public:
  explicit OneLeader(const Call& call) : call_(call) {}

  static int segments_in_slice(const Call&) { return 2; }

  Cost cost() const {
    Cost cost = Across::cost(groups_.among_leaders(call_));
    // A slice need not divide by the nodes, so each block that moves may have an element more.
    cost.bytes += 2 * call_.element_bytes * call_.nodes->count();
    cost.memory = node_.reduce_cost(call_.bytes) + node_.bcast_cost(call_.bytes);
    cost.memory.bytes += cost.path.bytes / 2;  // the leader also folds what it receives
    return cost;
  }

  std::array<int, 3> rounds() const {
    return {node_.reduce_rounds(), Across(groups_.among_leaders(call_)).rounds(),
            node_.bcast_rounds()};
  }

  void inwards(const Call& slice, int round, Steps& steps) const {
    node_.reduce(round, slice.contribution(), slice.result(), steps);
  }
  void across(const Call& slice, int round, Steps& steps) const {
    groups_.emit_among_leaders(steps, [&] {
      Call leaders = groups_.among_leaders(slice);
      leaders.in_place = true;
      Across(leaders).emit(round, steps);
    });
  }
  void outwards(const Call& slice, int round, Steps& steps) const {
    node_.bcast(round, slice.result(), steps);
  }

 private:
  const Call& call_;
  Subgroups groups_{call_};
  NodeStages node_{call_, call_.bytes};
};

// Several leaders in each node (Bayatpour et al., 2017), as many as the smallest node has ranks. A
// reduce-scatter in the node gives each a block, the leaders of one block run the circulant
// allreduce between the nodes, and an allgather in the node ends it.
class SeveralLeaders {
 public:
  explicit SeveralLeaders(const Call& call) : call_(call) {}

  static int segments_in_slice(const Call& call) { return 2 * call.nodes->smallest(); }

  Cost cost() const {
    const std::size_t size = call_.nodes->largest();
    const std::size_t nodes = call_.nodes->count();
    const std::size_t bytes = 2 * (call_.bytes - call_.bytes / nodes);
    MemoryCost memory =
        SlicedBatch::cost(size, call_.bytes, inwards_.count, inwards_.slice_bytes, size);
    if (size > Levels::most_flat_ranks) memory.crossing_bytes = size * call_.bytes;
    return {.bytes = bytes + 2 * call_.element_bytes * nodes * leaders_.size,
            .path = {2UL * leaders_.size * log_up(call_.nodes->count()), bytes},
            .memory = memory};
  }

  std::array<int, 3> rounds() const {
    return {inwards_.count, 2 * log_up(call_.nodes->count()), outwards_.count};
  }

  void inwards(const Call& slice, int piece, Steps& steps) const {
    const Exchange exchange(call_, Team::of_node(call_), groups_.all_places(), leaders_,
                            Exchange::Kind::personal, inwards_.slice_bytes);
    const auto part = [&](const Region& vector, int leader) {
      return inwards_.slice(call_, block(vector, leader), piece);
    };
    exchange.publish(steps, [&](int leader) { return part(slice.contribution(), leader); });
    exchange.reduce(steps, false, part(slice.contribution(), groups_.place()),
                    part(slice.result(), groups_.place()));
  }

  void across(const Call& slice, int round, Steps& steps) const {
    const Run own = block(slice.result(), groups_.place()).run;
    if (own.bytes == 0) return;
    Call leaders = groups_.among_leaders(slice);
    leaders.origin_bytes = own.offset_bytes;
    leaders.bytes = own.bytes;
    leaders.in_place = true;
    steps.renumbered([&](int node) { return call_.nodes->member(node, groups_.place()); },
                     [&] { CirculantAllreduce(leaders).emit(round, steps); });
  }

  void outwards(const Call& slice, int piece, Steps& steps) const {
    const Exchange exchange(call_, Team::of_node(call_), leaders_, groups_.all_places(),
                            Exchange::Kind::common, outwards_.slice_bytes);
    const auto part = [&](int leader) {
      return outwards_.slice(call_, block(slice.result(), leader), piece);
    };
    exchange.publish(steps, [&](int) { return part(groups_.place()); });
    exchange.read(steps, false, part);
  }

 private:
  // Empty for a place that does not lead.
  Region block(const Region& vector, int place) const {
    return call_.excerpt(vector, place * block_bytes_, block_bytes_);
  }

  const Call& call_;
  Subgroups groups_{call_};
  trees::RankRange leaders_{0, call_.nodes->smallest()};
  std::size_t block_bytes_ =
      divide_up(call_.bytes, leaders_.size* call_.element_bytes) * call_.element_bytes;
  Pieces inwards_{call_, block_bytes_, leaders_.size};
  Pieces outwards_{call_, block_bytes_};
};

}  // namespace copse::coll
