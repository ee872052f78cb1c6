// For several nodes with several ranks each, however they are placed. One rank leads each node and
// alone uses its link, so data enters or leaves a node once. The stages overlap, piece by piece.
#pragma once

#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/barrier.hpp"
#include "coll/algorithms/bcast.hpp"
#include "coll/algorithms/flows.hpp"
#include "coll/algorithms/reduce.hpp"
#include "coll/algorithms/sliced.hpp"

namespace copse::coll {

// A rank's two groups: its node, and the leaders. The root leads its node, and the first rank any
// other.
class Subgroups {
 public:
  explicit Subgroups(const Call& call)
      : nodes_(call.nodes), node_(nodes_->node_of(call.rank)), rank_(call.rank), root_(call.root) {}

  bool leads() const { return leader(node_) == rank_; }
  int leader(int node) const {
    return node == nodes_->node_of(root_) ? root_ : nodes_->member(node, 0);
  }
  int neighbour(int place) const { return nodes_->member(node_, place); }

  // The call as each group sees it, on binary trees.
  Call in_node(const Call& call) const {
    return on(call, nodes_->size(node_), nodes_->place_of(rank_), nodes_->place_of(leader(node_)));
  }
  Call among_leaders(const Call& call) const {
    return on(call, nodes_->count(), node_, nodes_->node_of(root_));
  }

  // One round of a group's schedule, if it has such a round.
  void emit_in_node(const Schedule& schedule, int round, Steps& steps) const {
    if (round < 0 || round >= schedule.rounds()) return;
    steps.renumbered([&](int place) { return neighbour(place); },
                     [&] { schedule.emit(round, steps); });
  }
  void emit_among_leaders(const Schedule& schedule, int round, Steps& steps) const {
    if (!leads() || round < 0 || round >= schedule.rounds()) return;
    steps.renumbered([&](int node) { return leader(node); }, [&] { schedule.emit(round, steps); });
  }

 private:
  static Call on(Call call, int ranks, int rank, int root) {
    call.ranks = ranks;
    call.rank = rank;
    call.root = root;
    call.parameters.radix = 2;
    return call;
  }

  const Nodes* nodes_;
  int node_;
  int rank_;
  int root_;
};

// The levels of a binomial tree in the largest node.
inline int node_levels(const Call& call) { return log_up(call.nodes->largest()); }

// Signals go up a tree in each node, round the leaders by dissemination, and down again.
struct HierBarrier : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const std::size_t across = log_up(call.nodes->count());
    const std::size_t within = 2L * node_levels(call);
    return {static_cast<int>(across + within), 0, {across, 0}, true, {within, 0}};
  }

  int rounds() const override { return 2 * node_levels(call) + across.rounds(); }

  void emit(int round, Steps& steps) const override {
    const int levels = within.tree.levels();
    const int down = round - node_levels(call) - across.rounds();
    if (round < levels) groups.emit_in_node(within, round, steps);
    groups.emit_among_leaders(across, round - node_levels(call), steps);
    if (down >= 0) groups.emit_in_node(within, levels + down, steps);
  }

  Subgroups groups{call};
  TreeBarrier within{groups.in_node(call)};
  DisseminationBarrier across{groups.among_leaders(call)};
};

// For bcast and reduce: the circulant flow among the leaders, and a binary tree in each node that
// follows once a segment is sure to have arrived.
class HierFlow {
 public:
  explicit HierFlow(const Call& call)
      : groups_(call),
        across_(groups_.among_leaders(call)),
        within_(groups_.in_node(call)),
        lag_(across_.span()),
        rounds_(cost(call).rounds) {}

  static Cost cost(const Call& call) {
    Cost cost = CirculantFlow::cost(Subgroups(call).among_leaders(call));
    const std::size_t height = trees::Kary(call.nodes->largest(), 0, 2).height();
    const int lag = 2 * log_up(call.nodes->count());
    cost.rounds = std::max(cost.rounds, lag + call.segments() + static_cast<int>(height) - 1);
    cost.is_bound = true;
    const std::size_t exposed = 2 * (call.nodes->count() > 1 ? height : height + call.segments());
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
  Subgroups groups_;
  CirculantFlow across_;
  KaryFlow within_;
  int lag_;
  int rounds_;
};

// Slices pass through three stages, which work at once on three of them: a reduce in each node, a
// circulant allreduce among the leaders, and a bcast in each node.
class HierAllreduce : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const Slices<CirculantAllreduce> slices(call);
    Cost cost = Sliced<CirculantAllreduce>::cost(Subgroups(call).among_leaders(call));
    cost.rounds = (slices.count() + 2) * stage_rounds(call);
    // A slice need not divide by the nodes, so each block that moves may have an element more.
    cost.bytes += 2 * call.element_bytes * call.nodes->count() * slices.count();
    cost.is_bound = true;
    const std::size_t exposed =
        2L * node_levels(call) * (call.nodes->count() > 1 ? 1 : slices.count());
    cost.path_in_node = {exposed, exposed * slices[0].bytes};
    return cost;
  }

  int rounds() const override { return (slices_.count() + 2) * stage_rounds(call); }

  void emit(int round, Steps& steps) const override {
    const int newest = round / stage_rounds(call);
    const int turn = round % stage_rounds(call);
    const auto exists = [&](int slice) { return slice >= 0 && slice < slices_.count(); };
    if (exists(newest - 1)) {
      Call slice = groups_.among_leaders(slices_[newest - 1]);
      slice.in_place = call.in_place || groups_.in_node(call).ranks > 1;
      groups_.emit_among_leaders(CirculantAllreduce(slice), turn, steps);
    }
    if (exists(newest)) {
      groups_.emit_in_node(KnomialReduce(groups_.in_node(slices_[newest])), turn, steps);
    }
    if (exists(newest - 2)) {
      groups_.emit_in_node(KnomialBcast(groups_.in_node(slices_[newest - 2])), turn, steps);
    }
  }

 private:
  static int stage_rounds(const Call& call) {
    return std::max(2 * log_up(call.nodes->count()), node_levels(call));
  }

  Subgroups groups_{call};
  Slices<CirculantAllreduce> slices_{call};
};

// A gather in each node, and Bruck's exchange of whole nodes' blocks among the leaders. Whatever a
// round of that exchange brings goes down the node's binomial tree during the next.
class HierAllgather : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const std::size_t across = log_up(call.nodes->count());
    const std::size_t levels = node_levels(call);
    const std::size_t bytes = (call.nodes->count() - 1L) * call.nodes->largest() * call.bytes;
    return {static_cast<int>(2 * levels + across + 1),
            bytes,
            {across, bytes},
            true,
            {3 * levels, levels * call.ranks * call.bytes}};
  }

  int rounds() const override { return 2 * node_levels(call) + across_ + 1; }

  void emit(int round, Steps& steps) const override {
    if (round == 0 && !call.in_place) steps.copy(call.own_block(), in_node(place_, 1));
    const int turn = round - node_levels(call);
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
