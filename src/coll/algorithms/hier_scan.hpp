#pragma once

#include "coll/algorithms/node_stages.hpp"
#include "coll/algorithms/scan.hpp"
#include "coll/algorithms/shm_scan.hpp"

namespace copse::coll {

// A scan in each node, and then among the nodes' last ranks. Each of those gives its result to the
// next node, whose other ranks fold it in from the left. So a node sends log n + 1 vectors, where a
// doubling scan sends that many for each rank.
//
// Only consecutive ranks can be folded, so unless ranks are placed in blocks, each is a group of
// its own. An exscan first shifts the vectors by one rank, and then scans all ranks but 0.
template <class NodeScan>
class HierScan : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierScan scan(call);
    const std::size_t sharers = scan.is_by_node_ ? 1 : call.nodes->largest();
    const std::size_t across = sharers * (scan.shift_ + scan.across_ + (scan.is_by_node_ ? 1 : 0));
    Cost cost{scan.rounds(), across * call.bytes, {across, across * call.bytes}, true};
    if (scan.is_by_node_) {
      cost.memory = scan.within_.cost() + scan.node_.bcast_cost(call.bytes);
      cost.memory.bytes += call.bytes;
    }
    return cost;
  }

  int rounds() const override { return shift_ + inner_ + across_ + 1 + outer_; }
  std::size_t scratch_bytes() const override { return is_by_node_ ? call.bytes : 0; }

  void emit(int round, Steps& steps) const override {
    if (round < shift_) return DoublingScan(call).emit(round, steps);
    if (call.rank < shift_ || round >= rounds()) return;
    const int turn = round - shift_ - inner_;
    if (turn < 0)
      return within_.emit(turn + inner_, shift_ > 0 ? call.result() : call.contribution(), steps);
    if (round == 0) steps.copy(call.contribution(), call.result());
    if (turn >= across_) return pass_prefix(turn - across_ - 1, steps);
    if (call.rank == own_.end() - 1) double_up(1 << turn, steps);
  }

 private:
  int group_of(int rank) const { return is_by_node_ ? call.nodes->node_of(rank) : rank; }

  // Those that take part in the scan.
  trees::RankRange members(int group) const {
    if (!is_by_node_) return {group, 1};
    const int first = std::max(call.nodes->start(group), shift_);
    return {first, call.nodes->start(group + 1) - first};
  }

  // One round of a doubling scan among the groups' last ranks.
  void double_up(int distance, Steps& steps) const {
    if (distance < groups_ - group_)
      steps.send(members(group_ + distance).end() - 1, call.result());
    if (distance <= group_ - first_group_)
      steps.receive_reduce(call, members(group_ - distance).end() - 1, call.result(),
                           call.result());
  }

  // At turn -1 the prefix enters a node, and then its first rank passes it on.
  void pass_prefix(int turn, Steps& steps) const {
    const bool is_last = call.rank == own_.end() - 1;
    if (turn < 0 && is_last && group_ + 1 < groups_ && members(group_ + 1).size > 1)
      steps.send(call.rank + 1, call.result());
    if (group_ == first_group_ || own_.size == 1) return;
    const Region prefix = call.scratch(0, call.bytes);
    if (turn < 0 && call.rank == own_.first) steps.receive(call.rank - 1, prefix);
    if (turn >= 0) node_.bcast(turn, prefix, steps);
    if (turn == outer_ - 1 && !is_last) steps.prepend(prefix, call.result());
  }

  bool is_by_node_ = call.nodes->most_runs() == 1;
  int shift_ = DoublingScan::shift(call);
  int groups_ = is_by_node_ ? call.nodes->count() : call.ranks;
  int first_group_ = group_of(shift_);
  int group_ = group_of(call.rank);
  trees::RankRange own_ = members(group_);
  NodeScan within_{call, {own_.first - call.node_ranks().front(), own_.size}, false};
  NodeStages node_{call, call.bytes};
  int inner_ = is_by_node_ ? within_.rounds() : 0;
  int across_ = log_up(groups_ - first_group_);
  int outer_ = is_by_node_ ? node_.bcast_rounds() : 0;
};

}  // namespace copse::coll
