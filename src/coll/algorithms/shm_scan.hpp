// Scans in shared memory, among some consecutive places of a node. All nodes take as many rounds as
// the largest.
#pragma once

#include "coll/algorithms/shm_sliced.hpp"

namespace copse::coll {

// Hillis and Steele's doubling, piece by piece. An exscan first shifts the vectors by one rank.
// log p hops. Best for short vectors.
class DoublingNodeScan {
 public:
  DoublingNodeScan(const Call& call, trees::RankRange places, bool is_exclusive)
      : call_(call), places_(places), shift_(is_exclusive ? 1 : 0) {}

  MemoryCost cost() const {
    const std::size_t turns = turns_;
    const std::size_t edges = turns * call_.nodes->largest();
    return {turns * pieces_.count, turns * pieces_.count, 3 * turns * call_.bytes,
            edges * pieces_.count, 3 * edges * call_.bytes};
  }

  int rounds() const { return pieces_.count * turns_; }
  std::size_t scratch_bytes() const { return pieces_.slice_bytes; }

  void emit(int round, const Region& operand, Steps& steps) const {
    const int turn = round % turns_;
    const int number = call_.nodes->place_of(call_.rank) - places_.first;
    const Region result = pieces_.slice(call_, call_.result(), round / turns_);
    const Region so_far = turn == 0 ? pieces_.slice(call_, operand, round / turns_) : result;
    const bool shifts = turn < shift_;
    const int first = shifts ? 0 : shift_;
    const int distance = shifts ? 1 : 1 << (turn - shift_);
    if (number < first) return;
    if (distance < places_.size - number) {
      steps.copy(so_far, Call::shared(0, result.run.bytes));
      steps.publish(call_.only(call_.rank + distance));
    }
    if (!shifts) steps.copy(so_far, result);
    if (number - distance < first) return;
    const Region lower = shifts ? result : call_.scratch(0, result.run.bytes);
    steps.read(call_.rank - distance, {.is_last_use = true}, lower);
    if (!shifts) steps.prepend(lower, result);
  }

 private:
  const Call& call_;
  trees::RankRange places_;
  int shift_;
  int turns_ = std::max(shift_ + log_up(call_.nodes->largest() - shift_), 1);
  Pieces pieces_{call_, call_.bytes, 1, 32 * kib};
};

// Each rank works out one slice of all ranks' prefixes. Two hops for a batch, and about four
// vectors' worth of work for a rank. Best for long vectors.
class SlicedNodeScan {
 public:
  SlicedNodeScan(const Call& call, trees::RankRange places, bool is_exclusive)
      : call_(call), places_(places), back_(is_exclusive ? 1 : 0) {}

  MemoryCost cost() const {
    const std::size_t size = call_.nodes->largest();
    const std::size_t prefixes = size * std::min(call_.bytes, batches(size) * slices_.slice_bytes);
    return SlicedBatch::cost(size, call_.bytes, batches(size), slices_.slice_bytes, size) +
           MemoryCost{.flags = 2 * size, .bytes = prefixes, .all_bytes = size * call_.bytes};
  }

  // A node with fewer ranks has shorter batches.
  int rounds() const { return 2 * batches(std::max(call_.nodes->smallest() - 1, 2)); }
  static std::size_t scratch_bytes() { return 0; }

  void emit(int round, const Region& operand, Steps& steps) const {
    if (places_.size == 1) {
      if (round == 0) steps.copy(operand, call_.result());
      return;
    }
    const std::size_t batch_bytes = places_.size * slices_.slice_bytes;
    const Region own = call_.excerpt(operand, round / 2 * batch_bytes, batch_bytes);
    const Region result = call_.excerpt(call_.result(), round / 2 * batch_bytes, batch_bytes);
    if (own.run.bytes == 0) return;
    const Team team{call_.node_ranks().subspan(places_.first, places_.size),
                    call_.nodes->place_of(call_.rank) - places_.first};
    const SlicedBatch batch(call_, team, slices_.slice_bytes, own.run.bytes);
    if (round % 2 == 0) return batch.publish_operands(own, steps);
    batch.publish_prefixes(own, result, back_, steps);
    batch.read_prefixes(result, back_, steps);
  }

 private:
  int batches(std::size_t size) const {
    return static_cast<int>(divide_up(call_.bytes, size * slices_.slice_bytes));
  }

  const Call& call_;
  trees::RankRange places_;
  int back_;
  Pieces slices_{call_, call_.bytes, call_.nodes->largest(),
                 SlicedBatch::slice_bytes_for(call_, call_.bytes, call_.nodes->largest())};
};

template <class NodeScan>
struct ShmScan : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const ShmScan schedule(call);
    return {.rounds = schedule.rounds(),
            .path = {},
            .is_bound = true,
            .memory = executor_start + schedule.scan.cost()};
  }

  int rounds() const override { return scan.rounds(); }
  std::size_t scratch_bytes() const override { return scan.scratch_bytes(); }
  void emit(int round, Steps& steps) const override {
    scan.emit(round, call.contribution(), steps);
  }

  NodeScan scan{call, {0, call.ranks}, call.op == Op::exscan};
};

}  // namespace copse::coll
