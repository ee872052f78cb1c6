// Hierarchical barrier, bcast and reduce. One rank leads each node and alone uses its link, so data
// enters or leaves a node once. The node's stage overlaps with the network's, segment by segment.
#pragma once

#include "coll/algorithms/barrier.hpp"
#include "coll/algorithms/node_stages.hpp"
#include "coll/algorithms/pipelined.hpp"

namespace copse::coll {

// Signals go up the tree in each node, round the leaders by dissemination, and down again.
class HierBarrier : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierBarrier schedule(call);
    return {.rounds = schedule.rounds(),
            .path = {static_cast<std::size_t>(schedule.across_.rounds()), 0},
            .is_bound = true,
            .memory = schedule.node_.reduce_cost(0) + schedule.node_.bcast_cost(0)};
  }

  int rounds() const override {
    return node_.reduce_rounds() + across_.rounds() + node_.bcast_rounds();
  }

  void emit(int round, Steps& steps) const override {
    const int turn = round - node_.reduce_rounds();
    if (turn < 0) return node_.reduce(round, {}, {}, steps);
    if (turn < across_.rounds()) return groups_.emit_among_leaders(across_, turn, steps);
    node_.bcast(turn - across_.rounds(), {}, steps);
  }

 private:
  Subgroups groups_{call};
  NodeStages node_{call, 0};
  DisseminationBarrier across_{groups_.among_leaders(call)};
};

// The cost of the circulant flow among the leaders, and of a node stage for each segment.
inline Cost hier_flow_cost(const Call& call, int rounds, const MemoryCost& each_segment) {
  Cost cost = CirculantFlow::cost(Subgroups(call).among_leaders(call));
  cost.rounds = rounds;
  cost.is_bound = true;
  cost.memory = each_segment;
  cost.overlapped_memory = (call.segments() - 1) * each_segment;
  return cost;
}

// The circulant bcast among the leaders. Each of its rounds is followed by the node's bcast of an
// earlier segment.
class HierBcast : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierBcast schedule(call);
    return hier_flow_cost(call, schedule.rounds(), schedule.node_.bcast_cost(call.segment_bytes()));
  }

  int rounds() const override {
    return std::max(across_.rounds(), lag_ + call.segments()) * (1 + node_.bcast_rounds());
  }

  void emit(int round, Steps& steps) const override {
    const int step = round / (1 + node_.bcast_rounds());
    const int turn = round % (1 + node_.bcast_rounds());
    if (turn == 0) return groups_.emit_among_leaders(across_, step, steps);
    if (step >= lag_ && step - lag_ < call.segments())
      node_.bcast(turn - 1, call.segment(call.result(), step - lag_), steps);
  }

 private:
  // The segment must have arrived, and some later ones should be under way while the leader waits
  // for it. A root that may leave early (coll/leniency.hpp) posts all its messages first.
  int find_lag() const {
    const int last = std::max(across_.rounds() - 1, 0);
    const int enough = across_.flow.span() + static_cast<int>(call.parameters.window / 2);
    return call.bytes <= 64 * kib ? last : std::min(enough, last);
  }

  Subgroups groups_{call};
  NodeStages node_{call, call.segment_bytes()};
  PipelinedBcast<CirculantFlow> across_{groups_.among_leaders(call)};
  int lag_ = find_lag();
};

// The same backwards. The node's reduce of a segment leaves its result where the leaders' reduce
// keeps its partial ones.
class HierReduce : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierReduce schedule(call);
    return hier_flow_cost(call, schedule.rounds(),
                          schedule.node_.reduce_cost(call.segment_bytes()));
  }

  int rounds() const override {
    return std::max(call.segments(), lead_ + across_.rounds()) * (node_.reduce_rounds() + 1);
  }

  std::size_t scratch_bytes() const override {
    if (groups_.leads()) return across_.scratch_bytes();
    return node_.has_partial_result() ? call.segment_bytes() : 0;
  }

  void emit(int round, Steps& steps) const override {
    const int step = round / (node_.reduce_rounds() + 1);
    const int turn = round % (node_.reduce_rounds() + 1);
    if (turn == node_.reduce_rounds())
      return groups_.emit_among_leaders(across_, step - lead_, steps);
    if (step >= call.segments()) return;
    const Region operand = call.segment(call.contribution(), step);
    node_.reduce(turn, operand,
                 groups_.leads() ? across_.place_of(step) : call.scratch(0, operand.run.bytes),
                 steps);
  }

 private:
  Subgroups groups_{call};
  NodeStages node_{call, call.segment_bytes()};
  PipelinedReduce<CirculantFlow> across_{groups_.among_leaders(call), true};
  // No round of the leaders' needs a segment that is further ahead.
  int lead_ = std::min(log_up(call.nodes->count()) + 1, call.segments() - 1);
};

// Bcast and reduce of whole vectors, along a k-nomial tree of the leaders. Best for short ones.
class HierKnomial : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierKnomial schedule(call);
    const std::size_t levels = schedule.across_.levels();
    const std::size_t degree = levels * (std::min(call.radix(), call.nodes->count()) - 1);
    return {.rounds = schedule.rounds(),
            .bytes = degree * call.bytes,
            .path = Path::overlapping(levels, degree, degree * call.bytes),
            .is_bound = true,
            .memory = call.op == Op::bcast ? schedule.node_.bcast_cost(call.bytes)
                                           : schedule.node_.reduce_cost(call.bytes)};
  }

  int rounds() const override { return across_.levels() + node_rounds_; }

  // A shorter last slice may need it on other ranks than the first.
  std::size_t scratch_bytes() const override {
    return call.op == Op::reduce && call.rank != call.root ? call.bytes : 0;
  }

  void emit(int round, Steps& steps) const override {
    if (round >= rounds()) return;
    if (call.op == Op::bcast) {
      if (round >= across_.levels())
        return node_.bcast(round - across_.levels(), call.result(), steps);
      return groups_.emit_among_leaders(steps, [&] { descend(round, steps); });
    }
    const Region sum = call.rank == call.root ? call.result() : call.scratch(0, call.bytes);
    if (round < node_rounds_) return node_.reduce(round, call.contribution(), sum, steps);
    groups_.emit_among_leaders(steps, [&] { ascend(rounds() - 1 - round, sum, steps); });
  }

 private:
  void descend(int level, Steps& steps) const {
    const int node = groups_.node();
    if (across_.level(node) == level) steps.receive(across_.parent(node), call.result());
    across_.for_each_child(node, level, [&](int child) { steps.send(child, call.result()); });
  }
  void ascend(int level, const Region& sum, Steps& steps) const {
    const Call leaders = groups_.among_leaders(call);
    across_.for_each_child(leaders.rank, level,
                           [&](int child) { steps.receive_reduce(leaders, child, sum, sum); });
    if (across_.level(leaders.rank) == level) steps.send(across_.parent(leaders.rank), sum);
  }

  Subgroups groups_{call};
  NodeStages node_{call, call.bytes};
  trees::Ordered across_{call.nodes->count(), call.nodes->node_of(call.root), call.radix()};
  int node_rounds_ = call.op == Op::bcast ? node_.bcast_rounds() : node_.reduce_rounds();
};

}  // namespace copse::coll
