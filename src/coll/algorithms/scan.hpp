// Each algorithm here serves scan and exscan. Rank 0 gets nothing from an exscan, and its output is
// not touched.
#pragma once

#include "coll/algorithms/flows.hpp"
#include "copse/schedule.hpp"

namespace copse::coll {

// Hillis and Steele (1986): after round t a rank has folded the 2^(t+1) ranks up to itself.
// q rounds. An exscan first shifts the vectors by one rank, and then scans all ranks but 0.
struct DoublingScan : Schedule {
  using Schedule::Schedule;

  static int shift(const Call& call) { return call.op == Op::exscan ? 1 : 0; }

  static Cost cost(const Call& call) {
    const int rounds = shift(call) + log_up(call.ranks - shift(call));
    return {rounds, rounds * call.bytes};
  }

  int rounds() const override { return shift(call) + log_up(call.ranks - shift(call)); }

  void emit(int round, Steps& steps) const override {
    const int first = shift(call);
    const int rank = call.rank;
    if (round < first) {
      if (rank + 1 < call.ranks) steps.send(rank + 1, call.contribution());
      if (rank > 0) steps.receive(rank - 1, call.result());
    } else if (rank >= first) {
      const int distance = 1 << (round - first);
      const Region so_far = round == 0 ? call.contribution() : call.result();
      if (distance < call.ranks - rank) steps.send(rank + distance, so_far);
      if (rank - distance >= first)
        steps.receive_reduce(call, rank - distance, so_far, call.result());
      if (rank == 0) steps.copy(so_far, call.result());
    }
  }
};

// Segments follow each other along the ranks, and each rank folds its own in. k + p - 2 rounds, and
// one vector per link. Best for long vectors.
class PipelineScan : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    // Only the hops from one node to another are slow.
    const int slow_hops = call.nodes->count() - 1;
    Cost cost = pipeline_cost(call, call.segments() + slow_hops - 1, call.bytes);
    cost.path_in_node = pipeline_cost(call, call.ranks - 1 - slow_hops, 0).path;
    cost.rounds = call.segments() + call.ranks - 2;
    cost.is_between_neighbours = true;
    return cost;
  }

  int rounds() const override { return call.segments() + call.ranks - 2; }

  std::size_t scratch_bytes() const override {
    return call.op == Op::exscan ? slots() * call.segment_bytes() : 0;
  }

  void emit(int round, Steps& steps) const override {
    const int leaving = round - call.rank;
    const int arriving = leaving + 1;
    const bool is_last = call.rank + 1 == call.ranks;
    if (leaving >= 0 && leaving < call.segments() && !is_last) {
      steps.send(call.rank + 1, inclusive(leaving));
      if (call.rank == 0 && call.op == Op::scan) steps.copy(own(leaving), result(leaving));
    }
    if (call.rank == 0 || arriving < 0 || arriving >= call.segments()) return;
    if (call.op == Op::scan) {
      return steps.receive_reduce(call, call.rank - 1, own(arriving), result(arriving));
    }
    steps.receive(call.rank - 1, result(arriving));
    if (is_last) return;
    steps.copy(own(arriving), inclusive(arriving));
    steps.prepend(result(arriving), inclusive(arriving));
  }

 private:
  int slots() const {
    return std::min(call.segments(), static_cast<int>(call.parameters.window) + 1);
  }
  Region own(int segment) const { return call.segment(call.contribution(), segment); }
  Region result(int segment) const { return call.segment(call.result(), segment); }

  // The fold of the ranks up to and with this one.
  Region inclusive(int segment) const {
    if (call.rank == 0) return own(segment);
    if (call.op == Op::scan) return result(segment);
    return call.scratch(segment % slots() * call.segment_bytes(), own(segment).run.bytes);
  }
};

}  // namespace copse::coll
