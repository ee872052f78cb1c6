// Hierarchical algorithms for blocks. Those of a node's ranks cross the network together.
#pragma once

#include "coll/algorithms/node_stages.hpp"
#include "trees/circulant.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

// One piece of a scatter from the node's leader, which has each rank's block at `held(place)`.
inline void deal(const Call& call, const Pieces& pieces, int piece, Steps& steps, auto held) {
  const Subgroups groups(call);
  const Exchange exchange(call, Team::of_node(call), groups.leaders_place(), groups.all_places(),
                          Exchange::Kind::personal, pieces.slice_bytes);
  const Region own = pieces.slice(call, call.own_block(), piece);
  exchange.publish(steps, [&](int place) { return pieces.slice(call, held(place), piece); });
  if (groups.leads()) steps.copy(pieces.slice(call, held(groups.place()), piece), own);
  exchange.read(steps, false, [&](int) { return own; });
}

// One piece of a gather to the node's leader, likewise.
inline void collect(const Call& call, const Pieces& pieces, int piece, Steps& steps, auto held) {
  const Subgroups groups(call);
  const Exchange exchange(call, Team::of_node(call), groups.all_places(), groups.leaders_place(),
                          Exchange::Kind::common, pieces.slice_bytes);
  const Region own = pieces.slice(call, call.own_block(), piece);
  exchange.publish(steps, [&](int) { return own; });
  if (groups.leads()) steps.copy(own, pieces.slice(call, held(groups.place()), piece));
  exchange.read(steps, false, [&](int place) { return pieces.slice(call, held(place), piece); });
}

// Whole nodes' blocks go down a k-nomial tree of the leaders, who deal them out. A gather does the
// same backwards.
class HierScatter : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierScatter schedule(call);
    const trees::Knomial across(call.nodes->count(), 0, call.radix());
    const std::size_t node_bytes = call.nodes->largest() * call.bytes;
    const std::size_t bytes = (call.ranks - 1) * call.bytes;
    const std::size_t relayed = std::max(across.levels() - 1, 0) * node_bytes;
    return {
        .rounds = schedule.rounds(),
        .bytes = bytes,
        .path = {across.root_degree(), bytes - (call.nodes->smallest() - 1) * call.bytes + relayed},
        .is_bound = true,
        .memory = dealing_cost(call, schedule.pieces_, call.bytes),
        .scratch_bytes = divide_up(call.nodes->count(), call.radix()) * node_bytes};
  }

  int rounds() const override { return across_.levels() + pieces_.count; }

  std::size_t scratch_bytes() const override {
    return groups_.leads() && call.rank != call.root ? subtree_.size * call.bytes : 0;
  }

  void emit(int round, Steps& steps) const override {
    const auto block_at = [&](int place) {
      return call.rank == call.root ? call.blocks(groups_.neighbour(place))
                                    : held({groups_.start() + place, 1});
    };
    if (is_gather()) {
      if (round < pieces_.count) return collect(call, pieces_, round, steps, block_at);
      return steps.reversed([&] { descend(rounds() - 1 - round, steps); });
    }
    if (round < across_.levels()) return descend(round, steps);
    deal(call, pieces_, round - across_.levels(), steps, block_at);
  }

 private:
  bool is_gather() const { return family(call.op) == Op::gather; }

  // Positions are those in Nodes::by_node.
  trees::RankRange positions_below(int node, int level) const {
    const trees::RankRange nodes = across_.group(node, level + 1);
    const int first = call.nodes->start(nodes.first);
    return {first, call.nodes->start(nodes.end()) - first};
  }

  // Where a leader keeps the blocks of these positions.
  Region held(trees::RankRange positions) const {
    if (call.rank == call.root)
      return blocks_by_node(call, call.blocks(0).buffer, positions.first, positions.size);
    return call.scratch((positions.first - subtree_.first) * call.bytes,
                        positions.size * call.bytes);
  }

  void descend(int level, Steps& steps) const {
    const int node = groups_.node();
    groups_.emit_among_leaders(steps, [&] {
      if (across_.level(node) == level) steps.receive(across_.parent(node), held(subtree_));
      across_.for_each_child(
          node, level, [&](int child) { steps.send(child, held(positions_below(child, level))); });
    });
  }

  Subgroups groups_{call};
  trees::Ordered across_{call.nodes->count(), call.nodes->node_of(call.root), call.radix()};
  trees::RankRange subtree_ = positions_below(groups_.node(), across_.level(groups_.node()));
  Pieces pieces_{call, call.bytes, is_gather() ? 1 : call.nodes->largest()};
};

// Of log n rounds in which the leaders exchange whole nodes' blocks.
inline Cost cost_among_leaders(const Call& call, int rounds) {
  const std::size_t bytes = (call.nodes->count() - 1L) * call.nodes->largest() * call.bytes;
  return {rounds, bytes, {static_cast<std::size_t>(log_up(call.nodes->count())), bytes}, true};
}

// A gather to each node's leader, and Bruck's exchange of whole nodes' blocks among the leaders.
// Whatever a round of that exchange brings goes down the node's tree during the next.
class HierAllgather : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierAllgather schedule(call);
    const std::size_t last_bytes =
        std::max(schedule.nodes_in(schedule.across_ - 1), 1) * call.bytes * call.nodes->largest();
    Cost cost = cost_among_leaders(call, schedule.rounds());
    cost.memory =
        dealing_cost(call, schedule.pieces_, call.bytes) + schedule.node_.bcast_cost(last_bytes);
    cost.overlapped_memory = schedule.node_.bcast_cost(
        call.ranks * call.bytes - std::min(last_bytes, call.ranks * call.bytes));
    return cost;
  }

  int rounds() const override { return pieces_.count + (across_ + 1) * (1 + node_.bcast_rounds()); }

  void emit(int round, Steps& steps) const override {
    if (round < pieces_.count) {
      return collect(call, pieces_, round, steps,
                     [&](int place) { return call.output_blocks(groups_.neighbour(place)); });
    }
    const int step = (round - pieces_.count) / (1 + node_.bcast_rounds());
    const int turn = (round - pieces_.count) % (1 + node_.bcast_rounds());
    if (turn > 0) return node_.bcast(turn - 1, arriving(step - 1), steps);
    if (step == across_) return;
    groups_.emit_among_leaders(steps, [&] {
      steps.send(ring_.behind(1 << step),
                 blocks_of_nodes(call, Buffer::output, ring_.origin, nodes_in(step)));
      steps.receive(ring_.ahead(1 << step), arriving(step));
    });
  }

 private:
  // The nodes whose blocks a step of Bruck's moves.
  int nodes_in(int step) const {
    return step < 0 ? 1 : std::min(1 << step, ring_.ranks - (1 << step));
  }
  // Before the first step, those of this node.
  Region arriving(int step) const {
    return blocks_of_nodes(call, Buffer::output, ring_.ahead(step < 0 ? 0 : 1 << step),
                           nodes_in(step));
  }

  Subgroups groups_{call};
  Ring ring_{call.nodes->count(), groups_.node()};
  int across_ = log_up(ring_.ranks);
  std::size_t longest_bytes_ = longest_block_bytes(call);
  Pieces pieces_{call, longest_bytes_};
  NodeStages node_{call,
                   std::min(call.bytes_of(call.output_blocks(0, call.ranks)),
                            longest_bytes_* call.nodes->largest() * std::max(ring_.ranks / 2, 1))};
};

// All blocks are reduced to each node's leader. The leaders run Träff's circulant reduce-scatter on
// whole nodes' blocks, and deal out the results.
class HierReduceScatter : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierReduceScatter schedule(call);
    Cost cost = cost_among_leaders(call, schedule.rounds());
    cost.memory = schedule.node_.reduce_cost(call.ranks * call.bytes) +
                  dealing_cost(call, schedule.pieces_, call.bytes);
    cost.scratch_bytes = 3 * call.bytes * call.ranks / 2;  // the sums, and a message
    return cost;
  }

  int rounds() const override { return node_.reduce_rounds() + graph_.levels() + pieces_.count; }

  std::size_t scratch_bytes() const override {
    return groups_.leads() || node_.has_partial_result() ? all(Buffer::input).run.bytes : 0;
  }

  void emit(int round, Steps& steps) const override {
    const int turn = round - node_.reduce_rounds();
    if (turn < 0) return node_.reduce(round, all(Buffer::input), all(Buffer::scratch), steps);
    if (turn < graph_.levels())
      return groups_.emit_among_leaders(steps, [&] { halve(graph_.levels() - 1 - turn, steps); });
    deal(call, pieces_, turn - graph_.levels(), steps,
         [&](int place) { return call.blocks_in(Buffer::scratch, groups_.neighbour(place), 1); });
  }

 private:
  Region all(Buffer buffer) const { return call.blocks_in(buffer, 0, call.ranks); }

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
  NodeStages node_{call, all(Buffer::input).run.bytes};
  trees::Circulant graph_{call.nodes->count()};
  Pieces pieces_{call, longest_block_bytes(call), call.nodes->largest()};
};

}  // namespace copse::coll
