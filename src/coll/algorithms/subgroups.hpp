// What the hierarchical algorithms share. They serve several nodes with several ranks each, however
// those are placed.
#pragma once

#include "copse/schedule.hpp"
#include "trees/ordered.hpp"

namespace copse::coll {

// The blocks of `count` ranks from position `first` on, round the ring of Nodes::by_node.
inline Region blocks_by_node(const Call& call, Buffer buffer, int first, int count) {
  first %= call.ranks;
  if (call.nodes->most_runs() == 1) return call.blocks_in(buffer, first, count);
  return {.buffer = buffer, .pattern = {.first = first, .count = count, .by_node = true}};
}

// The blocks of `count` whole nodes from `first` on, round the ring.
inline Region blocks_of_nodes(const Call& call, Buffer buffer, int first, int count = 1) {
  const int nodes = call.nodes->count();
  const int end = first + count <= nodes ? call.nodes->start(first + count)
                                         : call.ranks + call.nodes->start(first + count - nodes);
  return blocks_by_node(call, buffer, call.nodes->start(first), end - call.nodes->start(first));
}

// A rank's two groups: its node, and the leaders. The root leads its node, and the first rank any
// other.
class Subgroups {
 public:
  explicit Subgroups(const Call& call)
      : nodes_(call.nodes), node_(nodes_->node_of(call.rank)), rank_(call.rank), root_(call.root) {}

  int node() const { return node_; }
  int place() const { return nodes_->place_of(rank_); }
  int size() const { return nodes_->size(node_); }
  int start() const { return nodes_->start(node_); }
  int neighbour(int place) const { return nodes_->member(node_, place); }

  bool leads() const { return leader() == rank_; }
  int leader() const { return leader(node_); }
  int leader(int node) const {
    return node == nodes_->node_of(root_) ? root_ : nodes_->member(node, 0);
  }

  trees::RankRange all_places() const { return {0, size()}; }
  trees::RankRange leaders_place() const { return {nodes_->place_of(leader()), 1}; }

  // The call as the leaders see it.
  Call among_leaders(Call call) const {
    call.ranks = nodes_->count();
    call.rank = node_;
    call.root = nodes_->node_of(root_);
    call.parameters.radix = 2;
    return call;
  }

  // For the steps that `emit` adds, whose peers are nodes.
  void emit_among_leaders(Steps& steps, auto emit) const {
    if (leads()) steps.renumbered([&](int node) { return leader(node); }, emit);
  }
  // One round of the leaders' schedule, if it has such a round.
  void emit_among_leaders(const Schedule& schedule, int round, Steps& steps) const {
    if (round >= 0 && round < schedule.rounds())
      emit_among_leaders(steps, [&] { schedule.emit(round, steps); });
  }

 private:
  const Nodes* nodes_;
  int node_;
  int rank_;
  int root_;
};

}  // namespace copse::coll
