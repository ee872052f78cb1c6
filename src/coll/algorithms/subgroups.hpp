// What the hierarchical algorithms share. They serve several nodes with several ranks each, however
// those are placed.
#pragma once

#include "coll/algorithms/reduce.hpp"
#include "copse/schedule.hpp"
#include "trees/knomial.hpp"
#include "trees/ordered.hpp"

namespace copse::coll {

// Of a tree within a node. A short message costs its sender a third of its latency, so a wide tree
// is no slower, and has fewer levels. A long one is a copy, and waits for its receiver.
constexpr int node_radix(std::size_t message_bytes) { return message_bytes <= 8 * kib ? 4 : 2; }

inline int node_levels(const Call& call, int radix) { return log_up(call.nodes->largest(), radix); }

// The messages that the top of such a tree takes or sends, in the largest node.
inline std::size_t node_degree(const Call& call, int radix) {
  Call node{.ranks = call.nodes->largest()};
  node.parameters.radix = radix;
  return KnomialReduce::cost(node).path.messages;
}

// The blocks of `count` ranks from position `first` on, round the ring of Nodes::by_node.
inline Region blocks_by_node(const Call& call, Buffer buffer, int first, int count) {
  first %= call.ranks;
  if (call.nodes->most_runs() == 1) return call.blocks_in(buffer, first, count);
  return {.buffer = buffer, .pattern = {.first = first, .count = count, .by_node = true}};
}

// The blocks of `count` whole nodes from `first` on, round the ring, but not of all nodes.
inline Region blocks_of_nodes(const Call& call, Buffer buffer, int first, int count) {
  const int start = call.nodes->start(first);
  const int end = call.nodes->start((first + count) % call.nodes->count());
  return blocks_by_node(call, buffer, start, Ring{call.ranks, start}.position(end));
}

// One level of a tree, downwards. `region_for` is given the subtree that a message goes to.
inline void descend(const trees::Ordered& tree, int rank, int level, Steps& steps,
                    auto region_for) {
  if (level < 0 || level >= tree.levels()) return;
  const auto message_to = [&](int top) { return region_for(tree.group(top, level + 1)); };
  if (tree.level(rank) == level) steps.receive(tree.parent(rank), message_to(rank));
  tree.for_each_child(rank, level, [&](int child) { steps.send(child, message_to(child)); });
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

  bool leads() const { return leader(node_) == rank_; }
  int leader(int node) const {
    return node == nodes_->node_of(root_) ? root_ : nodes_->member(node, 0);
  }
  int neighbour(int place) const { return nodes_->member(node_, place); }

  trees::Ordered node_tree(int radix) const {
    return {size(), nodes_->place_of(leader(node_)), radix};
  }

  // The call as each group sees it.
  Call in_node(const Call& call, int radix) const {
    return on(call, size(), place(), nodes_->place_of(leader(node_)), radix);
  }
  Call among_leaders(const Call& call) const {
    return on(call, nodes_->count(), node_, nodes_->node_of(root_), 2);
  }

  // For the steps that `emit` adds, whose peers are places in the node, or else nodes.
  void emit_in_node(Steps& steps, auto emit) const {
    steps.renumbered([&](int place) { return neighbour(place); }, emit);
  }
  void emit_among_leaders(Steps& steps, auto emit) const {
    if (leads()) steps.renumbered([&](int node) { return leader(node); }, emit);
  }

  // One round of a group's schedule, if it has such a round.
  void emit_in_node(const Schedule& schedule, int round, Steps& steps) const {
    if (round >= 0 && round < schedule.rounds())
      emit_in_node(steps, [&] { schedule.emit(round, steps); });
  }
  void emit_among_leaders(const Schedule& schedule, int round, Steps& steps) const {
    if (round >= 0 && round < schedule.rounds())
      emit_among_leaders(steps, [&] { schedule.emit(round, steps); });
  }

 private:
  static Call on(Call call, int ranks, int rank, int root, int radix) {
    call.ranks = ranks;
    call.rank = rank;
    call.root = root;
    call.parameters.radix = radix;
    return call;
  }

  const Nodes* nodes_;
  int node_;
  int rank_;
  int root_;
};

}  // namespace copse::coll
