#pragma once

#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/subgroups.hpp"

namespace copse::coll {

// Several leaders in each node, each with a slice (Bayatpour et al., 2017). A reduce-scatter in the
// node gives each leader its slice, the leaders of one slice run an allreduce between the nodes,
// and an allgather in the node ends it. All three are circulant. No rank moves much more than four
// vectors' worth, however large its node is.
//
// Each node has as many leaders as the smallest has ranks. Any other rank hands its vector to a
// leader first, and gets the result last.
class MultiLeaderAllreduce : public Schedule {
 public:
  using Schedule::Schedule;

  static int segments_in_slice(const Call&) { return 2; }

  static Cost cost(const Call& call) {
    const MultiLeaderAllreduce schedule(call);
    const std::size_t nodes = call.nodes->count();
    const std::size_t leaders = schedule.leaders_;
    const std::size_t bytes = 2 * (call.bytes - call.bytes / nodes);
    const std::size_t handed = 2L * schedule.hand_overs_;
    // A slice need not divide by the nodes, so each block that moves may have an element more.
    return {schedule.rounds(),
            bytes + 2 * call.element_bytes * nodes * leaders,
            {leaders * schedule.across_, bytes},
            true,
            {2L * schedule.within_ + handed,
             2 * (call.bytes - call.bytes / leaders) + handed * call.bytes}};
  }

  int rounds() const override { return 2 * (hand_overs_ + within_) + across_; }

  void emit(int round, Steps& steps) const override {
    const int turn = round - hand_overs_;
    const int turns = 2 * within_ + across_;
    if (turn < 0 || turn >= turns)
      return groups_.emit_in_node(
          steps, [&] { hand_over(turn < 0 ? round : turn - turns, turn < 0, steps); });
    if (groups_.place() >= leaders_) return;
    Call node = groups_.in_node(call, 2);
    node.ranks = leaders_;
    node.in_place = call.in_place || groups_.place() + leaders_ < groups_.size();
    if (turn < within_ || turn >= within_ + across_)
      return groups_.emit_in_node(CirculantAllreduce(node), turn < within_ ? turn : turn - across_,
                                  steps);

    Call slice = groups_.among_leaders(call);
    const Run own = node.blocks(node.rank).run;
    slice.origin_bytes = own.offset_bytes;
    slice.bytes = own.bytes;
    slice.in_place = node.in_place || leaders_ > 1;
    if (slice.bytes == 0) return;
    steps.renumbered([&](int other) { return call.nodes->member(other, node.rank); },
                     [&] { CirculantAllreduce(slice).emit(turn - within_, steps); });
  }

 private:
  // Between the leaders and the ranks that are `number` + 1 times as many places further on.
  void hand_over(int number, bool is_inwards, Steps& steps) const {
    const Call node = groups_.in_node(call, 2);
    const int distance = (number + 1) * leaders_;
    if (node.rank >= distance && node.rank < distance + leaders_) {
      is_inwards ? steps.send(node.rank - distance, call.contribution())
                 : steps.receive(node.rank - distance, call.result());
    }
    if (node.rank >= leaders_ || node.rank + distance >= node.ranks) return;
    const Region so_far = number == 0 ? call.contribution() : call.result();
    is_inwards ? steps.receive_reduce(node, node.rank + distance, so_far, call.result())
               : steps.send(node.rank + distance, call.result());
  }

  Subgroups groups_{call};
  int leaders_ = call.nodes->smallest();
  int hand_overs_ = divide_up(call.nodes->largest(), leaders_) - 1;
  int within_ = log_up(leaders_);
  int across_ = 2 * log_up(call.nodes->count());
};

}  // namespace copse::coll
