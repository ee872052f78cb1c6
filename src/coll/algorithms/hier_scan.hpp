#pragma once

#include "coll/algorithms/scan.hpp"
#include "coll/algorithms/subgroups.hpp"

namespace copse::coll {

// A scan in each node, and then among the nodes' last ranks. Each of those gives its result to the
// next node, whose other ranks fold it in from the left. So a node sends log n + 1 vectors, where a
// doubling scan sends that many for each rank.
//
// Only consecutive ranks can be folded, so unless ranks are placed in blocks, each is a group of
// its own. An exscan first shifts the vectors by one rank, and then scans all ranks but 0.
class HierScan : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierScan scan(call);
    const std::size_t sharers = scan.is_by_node_ ? 1 : call.nodes->largest();
    const std::size_t across = sharers * (scan.shift_ + scan.across_ + (scan.levels_ > 0 ? 1 : 0));
    const std::size_t within = 2L * scan.levels_;
    return {scan.rounds(),
            across * call.bytes,
            {across, across * call.bytes},
            true,
            {within, within * call.bytes}};
  }

  int rounds() const override { return shift_ + 2 * levels_ + across_ + 1; }
  std::size_t scratch_bytes() const override { return levels_ > 0 ? call.bytes : 0; }

  void emit(int round, Steps& steps) const override {
    if (round < shift_) return DoublingScan(call).emit(round, steps);
    if (call.rank < shift_) return;
    if (round == 0) steps.copy(call.contribution(), call.result());
    const int turn = round - shift_ - levels_;
    if (turn < 0) {
      double_up(own_.size, call.rank - own_.first, turn + levels_, steps,
                [&](int place) { return own_.first + place; });
    } else if (turn < across_) {
      if (call.rank != own_.end() - 1) return;
      double_up(groups_ - first_group_, group_ - first_group_, turn, steps,
                [&](int number) { return members(first_group_ + number).end() - 1; });
    } else {
      pass_prefix(turn - across_ - 1, steps);
    }
  }

 private:
  int group_of(int rank) const { return is_by_node_ ? call.nodes->node_of(rank) : rank; }

  // Those that take part in the scan.
  trees::RankRange members(int group) const {
    if (!is_by_node_) return {group, 1};
    const int first = std::max(call.nodes->start(group), shift_);
    return {first, call.nodes->start(group + 1) - first};
  }

  // One round of a doubling scan among `count` ranks, of which this is the one with `number`.
  void double_up(int count, int number, int turn, Steps& steps, auto rank_of) const {
    const int distance = 1 << turn;
    if (distance < count - number) steps.send(rank_of(number + distance), call.result());
    if (distance <= number)
      steps.receive_reduce(call, rank_of(number - distance), call.result(), call.result());
  }

  // At level -1 the prefix enters a node, and then it goes down a binomial tree.
  void pass_prefix(int level, Steps& steps) const {
    const int place = call.rank - own_.first;
    if (place == own_.size - 1) {
      if (level < 0 && group_ + 1 < groups_ && members(group_ + 1).size > 1)
        steps.send(call.rank + 1, call.result());
      return;
    }
    if (group_ == first_group_) return;
    const Region prefix = call.scratch(0, call.bytes);
    if (level < 0 && place == 0) steps.receive(call.rank - 1, prefix);
    steps.renumbered([&](int peer) { return own_.first + peer; },
                     [&] {
                       descend({own_.size - 1, 0, 2}, place, level, steps,
                               [&](trees::RankRange) { return prefix; });
                     });
    if (level == levels_ - 1) steps.prepend(prefix, call.result());
  }

  bool is_by_node_ = call.nodes->most_runs() == 1;
  int shift_ = DoublingScan::shift(call);
  int groups_ = is_by_node_ ? call.nodes->count() : call.ranks;
  int first_group_ = group_of(shift_);
  int group_ = group_of(call.rank);
  trees::RankRange own_ = members(group_);
  int levels_ = is_by_node_ ? node_levels(call, 2) : 0;
  int across_ = log_up(groups_ - first_group_);
};

}  // namespace copse::coll
