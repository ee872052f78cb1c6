// Hierarchical algorithms for short blocks. The blocks of a node's ranks cross the network
// together.
#pragma once

#include "coll/algorithms/subgroups.hpp"
#include "trees/circulant.hpp"

namespace copse::coll {

// Whole nodes' blocks go down a k-nomial tree of the leaders, and then down a tree in each node.
// Run backwards, it is the gather.
class HierScatter : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const trees::Knomial across(call.nodes->count(), 0, call.radix());
    const std::size_t node_bytes = call.nodes->largest() * call.bytes;
    const std::size_t bytes = (call.ranks - 1) * call.bytes;
    const std::size_t relayed = std::max(across.levels() - 1, 0) * node_bytes;
    Cost cost{across.levels() + node_levels(call, radix),
              bytes,
              {across.root_degree(), bytes + relayed},
              true,
              {node_degree(call, radix), node_bytes}};
    cost.scratch_bytes = divide_up(call.nodes->count(), call.radix()) * node_bytes;
    return cost;
  }

  int rounds() const override { return across_.levels() + node_levels(call, radix); }

  std::size_t scratch_bytes() const override {
    return call.rank == call.root || subtree_.size == 1 ? 0 : subtree_.size * call.bytes;
  }

  void emit(int round, Steps& steps) const override {
    groups_.emit_among_leaders(steps, [&] {
      descend(across_, groups_.node(), round, steps,
              [&](trees::RankRange nodes) { return held(positions_of(nodes)); });
    });
    groups_.emit_in_node(steps, [&] {
      descend(within_, groups_.place(), round - across_.levels(), steps,
              [&](trees::RankRange places) {
                return held({groups_.start() + places.first, places.size});
              });
    });
    if (round == rounds() - 1 && !call.in_place)
      steps.copy(held({groups_.start() + groups_.place(), 1}), call.own_block());
  }

 private:
  static constexpr int radix = node_radix(0);

  // Positions are those in Nodes::by_node.
  trees::RankRange positions_of(trees::RankRange nodes) const {
    const int first = call.nodes->start(nodes.first);
    return {first, call.nodes->start(nodes.end()) - first};
  }

  trees::RankRange find_subtree() const {
    if (groups_.leads())
      return positions_of(across_.group(groups_.node(), across_.level(groups_.node()) + 1));
    return {groups_.start() + groups_.place(), within_.weight(groups_.place())};
  }

  // Where this rank keeps the blocks of these positions.
  Region held(trees::RankRange positions) const {
    if (call.rank == call.root)
      return blocks_by_node(call, call.blocks(0).buffer, positions.first, positions.size);
    if (subtree_.size == 1) return call.own_block();
    return call.scratch((positions.first - subtree_.first) * call.bytes,
                        positions.size * call.bytes);
  }

  Subgroups groups_{call};
  trees::Ordered across_{call.nodes->count(), call.nodes->node_of(call.root), call.radix()};
  trees::Ordered within_ = groups_.node_tree(radix);
  trees::RankRange subtree_ = find_subtree();
};

// Of a tree up and a tree down in each node, of which one carries all blocks, and between them
// log n rounds in which the leaders exchange whole nodes' blocks.
inline Cost cost_through_leaders(const Call& call, int radix) {
  const std::size_t across = log_up(call.nodes->count());
  const std::size_t bytes = (call.nodes->count() - 1L) * call.nodes->largest() * call.bytes;
  const std::size_t degree = node_degree(call, radix);
  return {2 * node_levels(call, radix) + static_cast<int>(across),
          bytes,
          {across, bytes},
          true,
          {2 * degree, (degree * call.ranks + call.nodes->largest()) * call.bytes}};
}

// A gather in each node, Bruck's exchange among the leaders, and then one message to each rank with
// all that it lacks. The stages do not overlap, but take the fewest messages.
class HierTreeAllgather : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return cost_through_leaders(call, radix); }

  int rounds() const override { return 2 * levels_ + across_; }

  void emit(int round, Steps& steps) const override {
    if (round == 0 && !call.in_place) steps.copy(call.own_block(), from_place(groups_.place(), 1));
    const int turn = round - levels_;
    if (turn >= 0 && turn < across_)
      return groups_.emit_among_leaders(steps, [&] { swap(turn, steps); });
    const auto subtree = [&](trees::RankRange places) {
      return from_place(places.first, places.size);
    };
    const auto the_rest = [&](trees::RankRange places) {
      return from_place(places.end(), call.ranks - places.size);
    };
    groups_.emit_in_node(steps, [&] {
      steps.reversed([&] { descend(tree_, groups_.place(), -1 - turn, steps, subtree); });
      descend(tree_, groups_.place(), turn - across_, steps, the_rest);
    });
  }

 private:
  static constexpr int radix = node_radix(0);

  Region from_place(int place, int count) const {
    return blocks_by_node(call, Buffer::output, groups_.start() + place, count);
  }

  void swap(int turn, Steps& steps) const {
    const Ring ring{call.nodes->count(), groups_.node()};
    const int distance = 1 << turn;
    const int count = std::min(distance, ring.ranks - distance);
    steps.send(ring.behind(distance), blocks_of_nodes(call, Buffer::output, ring.origin, count));
    steps.receive(ring.ahead(distance),
                  blocks_of_nodes(call, Buffer::output, ring.ahead(distance), count));
  }

  Subgroups groups_{call};
  trees::Ordered tree_ = groups_.node_tree(radix);
  int levels_ = node_levels(call, radix);
  int across_ = log_up(call.nodes->count());
};

// All blocks are reduced up a tree in each node. The leaders run Träff's circulant reduce-scatter
// on whole nodes' blocks, and the results go down the tree again.
class HierReduceScatter : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    Cost cost = cost_through_leaders(call, node_radix(call.ranks * call.bytes));
    cost.scratch_bytes = 2L * call.ranks * call.bytes;  // the sums, and a child's
    return cost;
  }

  int rounds() const override { return 2 * levels_ + graph_.levels(); }

  std::size_t scratch_bytes() const override {
    return is_leaf() ? 0 : call.bytes_of(call.input_blocks(0, call.ranks));
  }

  void emit(int round, Steps& steps) const override {
    const int turn = round - levels_;
    if (round == 0 && groups_.size() == 1) steps.copy(all(Buffer::input), all(Buffer::scratch));
    if (turn < 0) {
      groups_.emit_in_node(steps, [&] { reduce(-1 - turn, steps); });
    } else if (turn < graph_.levels()) {
      groups_.emit_among_leaders(steps, [&] { halve(graph_.levels() - 1 - turn, steps); });
    } else {
      groups_.emit_in_node(steps, [&] {
        descend(tree_, groups_.place(), turn - graph_.levels(), steps,
                [&](trees::RankRange places) { return results_of(places); });
      });
    }
    if (round == rounds() - 1) steps.copy(results_of({groups_.place(), 1}), call.own_block());
  }

 private:
  bool is_leaf() const { return !groups_.leads() && tree_.weight(groups_.place()) == 1; }
  Region all(Buffer buffer) const { return call.blocks_in(buffer, 0, call.ranks); }

  Region results_of(trees::RankRange places) const {
    if (is_leaf()) return call.own_block();
    return blocks_by_node(call, Buffer::scratch, groups_.start() + places.first, places.size);
  }

  void reduce(int level, Steps& steps) const {
    if (level >= tree_.levels()) return;
    const Call node = groups_.in_node(call, radix_);
    const Region sum = all(Buffer::scratch);
    Region so_far = tree_.group(node.rank, level + 1).size > 1 ? sum : all(Buffer::input);
    tree_.for_each_child(node.rank, level, [&](int child) {
      steps.receive_reduce(node, child, std::exchange(so_far, sum), sum);
    });
    if (tree_.level(node.rank) == level) steps.send(tree_.parent(node.rank), so_far);
  }

  void halve(int level, Steps& steps) const {
    const Call leaders = groups_.among_leaders(call);
    const Ring ring = leaders.ring();
    const int skip = graph_.skip(level);
    const int count = graph_.skip(level + 1) - skip;
    const Region kept = blocks_of_nodes(call, Buffer::scratch, ring.origin, count);
    steps.send(ring.ahead(skip), blocks_of_nodes(call, Buffer::scratch, ring.ahead(skip), count));
    steps.receive_reduce(leaders, ring.behind(skip), kept, kept);
  }

  Subgroups groups_{call};
  int radix_ = node_radix(call.ranks * call.bytes);
  trees::Ordered tree_ = groups_.node_tree(radix_);
  int levels_ = node_levels(call, radix_);
  trees::Circulant graph_{call.nodes->count()};
};

// Each pair of nodes exchanges one message. A node's ranks take turns as its relay: the one at
// place d, round the node, serves the nodes that are d ahead and d behind. In a first stage the
// relays collect their messages, in a second they exchange them, and in a third they hand out the
// blocks.
//
// A message has a row for each sender, and in it a block for each receiver.
class HierAlltoall : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const std::size_t nodes = call.nodes->count();
    const std::size_t size = call.nodes->largest();
    const std::size_t bytes = size * (call.ranks - call.nodes->smallest()) * call.bytes;
    const std::size_t turns = divide_up(nodes, size);
    Cost cost{3 * call.nodes->count(),
              bytes,
              {nodes - 1, bytes},
              true,
              {2 * (nodes + turns * size), 2 * (call.ranks + turns * size * size) * call.bytes}};
    cost.scratch_bytes = 2 * size * (nodes + size) * call.bytes;
    return cost;
  }

  int rounds() const override { return 3 * ring_.ranks; }

  std::size_t scratch_bytes() const override {
    const int turns = divide_up(std::max(ring_.ranks - groups_.place(), 0), groups_.size());
    return 2 * room_bytes() * turns;
  }

  void emit(int round, Steps& steps) const override {
    const int distance = round % ring_.ranks;
    switch (round / ring_.ranks) {
      case 0: return groups_.emit_in_node(steps, [&] { collect(distance, steps); });
      case 1: return exchange(distance, steps);
      default: return groups_.emit_in_node(steps, [&] { hand_out(distance, steps); });
    }
  }

 private:
  int relay(int node, int distance) const { return distance % call.nodes->size(node); }
  bool relays(int distance) const { return relay(ring_.origin, distance) == groups_.place(); }

  std::size_t row_bytes(int node) const { return call.nodes->size(node) * call.bytes; }
  std::size_t room_bytes() const { return call.nodes->largest() * row_bytes(ring_.origin); }

  Region outgoing(int distance) const {
    return call.scratch(2 * room_bytes() * (distance / groups_.size()),
                        groups_.size() * row_bytes(ring_.ahead(distance)));
  }
  Region incoming(int distance) const {
    if (distance == 0) return outgoing(0);
    return call.scratch(outgoing(distance).run.offset_bytes + room_bytes(),
                        groups_.size() * row_bytes(ring_.behind(distance)));
  }

  Region blocks_of(Buffer buffer, int node) const {
    return blocks_by_node(call, buffer, call.nodes->start(node), call.nodes->size(node));
  }

  void collect(int distance, Steps& steps) const {
    const int target = ring_.ahead(distance);
    const Region own = blocks_of(Buffer::input, target);
    if (!relays(distance)) return steps.send(relay(ring_.origin, distance), own);
    for (int place = 0; place < groups_.size(); ++place) {
      const Region row = outgoing(distance).slice(place * row_bytes(target), row_bytes(target));
      place == groups_.place() ? steps.copy(own, row) : steps.receive(place, row);
    }
  }

  void exchange(int distance, Steps& steps) const {
    if (distance == 0 || !relays(distance)) return;
    const auto relay_of = [&](int node) { return call.nodes->member(node, relay(node, distance)); };
    steps.send(relay_of(ring_.ahead(distance)), outgoing(distance));
    steps.receive(relay_of(ring_.behind(distance)), incoming(distance));
  }

  void hand_out(int distance, Steps& steps) const {
    const int source = ring_.behind(distance);
    const Region own = blocks_of(Buffer::output, source);
    if (!relays(distance)) return steps.receive(relay(ring_.origin, distance), own);
    for (int place = 0; place < groups_.size(); ++place) {
      const Region column = incoming(distance)
                                .slice(place * call.bytes, call.bytes)
                                .repeated(call.nodes->size(source), row_bytes(ring_.origin));
      place == groups_.place() ? steps.copy(column, own) : steps.send(place, column);
    }
  }

  Subgroups groups_{call};
  Ring ring_{call.nodes->count(), groups_.node()};
};

}  // namespace copse::coll
