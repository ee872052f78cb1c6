// Hierarchical algorithms in which one rank leads each node and alone uses its link, so data enters
// or leaves a node once. The stages overlap, piece by piece.
#pragma once

#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/barrier.hpp"
#include "coll/algorithms/bcast.hpp"
#include "coll/algorithms/flows.hpp"
#include "coll/algorithms/reduce.hpp"
#include "coll/algorithms/sliced.hpp"
#include "coll/algorithms/subgroups.hpp"

namespace copse::coll {

// Signals go up a tree in each node, round the leaders by dissemination, and down again.
struct HierBarrier : Schedule {
  using Schedule::Schedule;

  static constexpr int radix = node_radix(0);

  static Cost cost(const Call& call) {
    const std::size_t across = log_up(call.nodes->count());
    return {static_cast<int>(across) + 2 * node_levels(call, radix),
            0,
            {across, 0},
            true,
            {2 * node_degree(call, radix), 0}};
  }

  int rounds() const override { return 2 * levels + across.rounds(); }

  void emit(int round, Steps& steps) const override {
    const int down = round - levels - across.rounds();
    if (round < within.tree.levels()) groups.emit_in_node(within, round, steps);
    groups.emit_among_leaders(across, round - levels, steps);
    if (down >= 0) groups.emit_in_node(within, within.tree.levels() + down, steps);
  }

  Subgroups groups{call};
  int levels = node_levels(call, radix);
  TreeBarrier within{groups.in_node(call, radix)};
  DisseminationBarrier across{groups.among_leaders(call)};
};

// For bcast and reduce: the circulant flow among the leaders, and a tree in each node that
// follows once a segment is sure to have arrived.
class HierFlow {
 public:
  explicit HierFlow(const Call& call)
      : groups_(call),
        across_(groups_.among_leaders(call)),
        within_(groups_.in_node(call, radix(call))),
        lag_(across_.span()),
        rounds_(cost(call).rounds) {}

  static Cost cost(const Call& call) {
    Cost cost = CirculantFlow::cost(Subgroups(call).among_leaders(call));
    const std::size_t height = trees::Kary(call.nodes->largest(), 0, radix(call)).height();
    const int lag = 2 * log_up(call.nodes->count());
    cost.rounds = std::max(cost.rounds, lag + call.segments() + static_cast<int>(height) - 1);
    cost.is_bound = true;
    const std::size_t copies = std::min(radix(call), call.nodes->largest() - 1);
    const std::size_t exposed =
        copies * (call.nodes->count() > 1 ? height : height + call.segments());
    cost.path_in_node = {exposed, exposed * call.segment_bytes()};
    return cost;
  }

  int rounds() const { return rounds_; }
  int span() const { return 2 * lag_ + 1; }

  void hops(int round, auto send, auto receive) const {
    const auto hop = [&](const auto& flow, int turn, auto rank_of) {
      flow.hops(
          turn, [&](int peer, int segment) { send(rank_of(peer), segment); },
          [&](int peer, int segment) { receive(rank_of(peer), segment); });
    };
    if (groups_.leads()) hop(across_, round, [&](int node) { return groups_.leader(node); });
    hop(within_, round - lag_, [&](int place) { return groups_.neighbour(place); });
  }

 private:
  static int radix(const Call& call) { return node_radix(call.bytes); }

  Subgroups groups_;
  CirculantFlow across_;
  KaryFlow within_;
  int lag_;
  int rounds_;
};

// Slices pass through three stages, which work at once on three of them: a reduce in each node, the
// allreduce `Across` among the leaders, and a bcast in each node.
template <class Across>
class HierAllreduce : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierAllreduce schedule(call);
    const std::size_t slices = schedule.slices_.count();
    Cost cost = Sliced<Across>::cost(schedule.groups_.among_leaders(call));
    cost.rounds = schedule.rounds();
    // A slice need not divide by the nodes, so each block that moves may have an element more.
    cost.bytes += 2 * call.element_bytes * call.nodes->count() * slices;
    cost.is_bound = true;
    const std::size_t copies = 2 * node_degree(call, schedule.radix_);
    const std::size_t exposed = copies * (call.nodes->count() > 1 ? 1 : slices);
    cost.path_in_node = {exposed, exposed * schedule.slices_[0].bytes};
    cost.work_in_node = {copies * (slices - 1), copies * (call.bytes - schedule.slices_[0].bytes)};
    return cost;
  }

  int rounds() const override { return (slices_.count() + 2) * stage_rounds_; }

  void emit(int round, Steps& steps) const override {
    const int newest = round / stage_rounds_;
    const int turn = round % stage_rounds_;
    const auto exists = [&](int slice) { return slice >= 0 && slice < slices_.count(); };
    if (exists(newest - 1)) {
      Call slice = groups_.among_leaders(slices_[newest - 1]);
      slice.in_place = call.in_place || groups_.size() > 1;
      groups_.emit_among_leaders(Across(slice), turn, steps);
    }
    if (exists(newest))
      groups_.emit_in_node(KnomialReduce(groups_.in_node(slices_[newest], radix_)), turn, steps);
    if (exists(newest - 2))
      groups_.emit_in_node(KnomialBcast(groups_.in_node(slices_[newest - 2], radix_)), turn, steps);
  }

 private:
  Subgroups groups_{call};
  Slices<Across> slices_{call};
  int radix_ = node_radix(call.bytes);
  int stage_rounds_ =
      std::max(Across(groups_.among_leaders(call)).rounds(), node_levels(call, radix_));
};

// A gather in each node, and Bruck's exchange of whole nodes' blocks among the leaders. Whatever a
// round of that exchange brings goes down the node's binomial tree during the next.
class HierAllgather : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const std::size_t across = log_up(call.nodes->count());
    const std::size_t levels = node_levels(call, 2);
    const std::size_t bytes = (call.nodes->count() - 1L) * call.nodes->largest() * call.bytes;
    return {static_cast<int>(2 * levels + across + 1),
            bytes,
            {across, bytes},
            true,
            {3 * levels, levels * call.ranks * call.bytes}};
  }

  int rounds() const override { return 2 * node_levels(call, 2) + across_ + 1; }

  void emit(int round, Steps& steps) const override {
    if (round == 0 && !call.in_place) steps.copy(call.own_block(), in_node(place_, 1));
    const int turn = round - node_levels(call, 2);
    if (turn < 0) return steps.reversed([&] { scatter(-1 - turn, steps); });
    if (groups_.leads() && turn < across_) {
      const int distance = 1 << turn;
      steps.send(groups_.leader(ring_.behind(distance)), of_nodes(ring_.origin, turn));
      steps.receive(groups_.leader(ring_.ahead(distance)), of_nodes(ring_.ahead(distance), turn));
    }
    const int leaving = turn - trees::depth(tree_, place_);
    tree_.for_each_child(place_, [&](int child) {
      const Region blocks = from_parent(leaving, child);
      if (blocks.pattern.count > 0) steps.send(groups_.neighbour(child), blocks);
    });
    const Region blocks = from_parent(leaving + 1, place_);
    if (place_ > 0 && blocks.pattern.count > 0) {
      steps.receive(groups_.neighbour(tree_.parent(place_)), blocks);
    }
  }

 private:
  Region by_node(int first, int count) const {
    return {.pattern = {.first = first % call.ranks, .count = count, .by_node = true}};
  }
  Region in_node(int place, int count) const {
    return by_node(call.nodes->start(ring_.origin) + place, count);
  }

  // The blocks of as many nodes from `first` on as Bruck's round `turn` moves.
  Region of_nodes(int first, int turn) const {
    const int end = (first + std::min(1 << turn, ring_.ranks - (1 << turn))) % ring_.ranks;
    const int start = call.nodes->start(first);
    return by_node(start, Ring{call.ranks, start}.position(call.nodes->start(end)));
  }

  // What `top` gets from its parent: its node's blocks before its subtree's, then those after, and
  // then what each of Bruck's rounds brought.
  Region from_parent(int number, int top) const {
    const int end = top + tree_.weight(top);
    if (number == 0) return in_node(0, top);
    if (number == 1) return in_node(end, size_ - end);
    if (number < 0 || number - 2 >= across_) return {};
    return of_nodes(ring_.ahead(1 << (number - 2)), number - 2);
  }

  void scatter(int level, Steps& steps) const {
    if (level >= tree_.levels()) return;
    const auto subtree = [&](int top) { return in_node(top, tree_.weight(top)); };
    if (tree_.level(place_) == level) {
      steps.receive(groups_.neighbour(tree_.parent(place_)), subtree(place_));
    }
    tree_.for_each_child(place_, level,
                         [&](int child) { steps.send(groups_.neighbour(child), subtree(child)); });
  }

  Subgroups groups_{call};
  Ring ring_{call.nodes->count(), call.nodes->node_of(call.rank)};
  int across_ = log_up(ring_.ranks);
  int size_ = call.nodes->size(ring_.origin);
  int place_ = call.nodes->place_of(call.rank);
  trees::Knomial tree_ = trees::Knomial::binomial(size_, 0);
};

}  // namespace copse::coll
