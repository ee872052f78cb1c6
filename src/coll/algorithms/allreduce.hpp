#pragma once

#include "coll/algorithms/allgather.hpp"
#include "coll/algorithms/reduce_scatter.hpp"
#include "trees/butterfly.hpp"

namespace copse::coll {

// Runs `Exchanges` among the corners of a butterfly. Unless p is a power of two, some ranks hand
// their vectors to a neighbour in a round before, and get the result in a round after. Partners put
// the lower rank's data on the left, so the order is canonical and all ranks get the same bits.
template <class Exchanges>
struct ButterflyAllreduce : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const trees::Butterfly butterfly(call.ranks, 0);
    const std::size_t pairs = butterfly.has_pairs() ? 1 : 0;
    const std::size_t bytes = Exchanges::bytes(call, butterfly.dimensions());
    const int rounds = butterfly.rounds() + (Exchanges::passes - 1) * butterfly.dimensions();
    return {rounds,
            bytes + pairs * call.bytes,
            {static_cast<std::size_t>(rounds), bytes + 2 * pairs * call.bytes}};
  }

  int rounds() const override {
    return butterfly.rounds() + (Exchanges::passes - 1) * butterfly.dimensions();
  }

  void emit(int round, Steps& steps) const override {
    const int turn = butterfly.dimension_in(round);
    const trees::RankRange corner = butterfly.ours();
    const bool leads = call.rank == corner.first;
    if (turn >= 0 && turn < Exchanges::passes * butterfly.dimensions()) {
      const Region so_far = turn > 0 || corner.size > 1 ? call.result() : call.contribution();
      if (leads) Exchanges::emit(call, butterfly, turn, so_far, steps);
    } else if (corner.size == 2 && leads) {
      turn < 0 ? steps.receive_reduce(call, call.rank + 1, call.contribution(), call.result())
               : steps.send(call.rank + 1, call.result());
    } else if (corner.size == 2) {
      turn < 0 ? steps.send(call.rank - 1, call.contribution())
               : steps.receive(call.rank - 1, call.result());
    }
  }

  trees::Butterfly butterfly{call.ranks, call.rank};
};

// Partners swap and fold whole vectors: log2 p rounds. Best for short vectors.
struct RecursiveDoubling {
  static constexpr int passes = 1;

  static std::size_t bytes(const Call& call, int dimensions) { return dimensions * call.bytes; }

  static void emit(const Call& call, const trees::Butterfly& butterfly, int dimension,
                   const Region& so_far, Steps& steps) {
    steps.send(butterfly.partner(dimension), so_far);
    steps.receive_reduce(call, butterfly.partner(dimension), so_far, call.result());
  }
};

// Rabenseifner (2004): partners each fold one half of what they still look after, and then retrace
// their steps to share the results. 2 log2 p rounds, and under twice the vector per link.
struct Rabenseifner {
  static constexpr int passes = 2;

  static std::size_t bytes(const Call& call, int dimensions) {
    return 2 * (call.bytes - (call.bytes >> dimensions));
  }

  static void emit(const Call& call, const trees::Butterfly& butterfly, int turn,
                   const Region& so_far, Steps& steps) {
    const int dimension = std::min(turn, 2 * butterfly.dimensions() - 1 - turn);
    Run kept{0, call.bytes};
    Run given;
    for (int earlier = 0; earlier <= dimension; ++earlier) {
      const std::size_t half = kept.bytes / call.element_bytes / 2 * call.element_bytes;
      given = {kept.offset_bytes + half, kept.bytes - half};
      kept.bytes = half;
      if (butterfly.is_upper(earlier)) std::swap(kept, given);
    }
    const auto in = [](const Region& vector, Run run) {
      return vector.slice(run.offset_bytes, run.bytes);
    };
    const int partner = butterfly.partner(dimension);
    if (turn == dimension) {
      steps.send(partner, in(so_far, given));
      steps.receive_reduce(call, partner, in(so_far, kept), in(call.result(), kept));
    } else {
      steps.send(partner, in(call.result(), kept));
      steps.receive(partner, in(call.result(), given));
    }
  }
};

// A ring reduce-scatter, then a ring allgather. 2(p-1) rounds, and 2(p-1)/p of the vector per link.
struct RingAllreduce : Schedule {
  using Schedule::Schedule;

  static int segments_in_slice(const Call& call) { return call.ranks; }

  static Cost cost(const Call& call) {
    return ring_cost(2 * (call.ranks - 1), 2 * (call.bytes - call.bytes / call.ranks));
  }

  int rounds() const override { return 2 * (call.ranks - 1); }

  void emit(int round, Steps& steps) const override {
    round < call.ranks - 1 ? RingReduceScatter(call).emit(round, steps)
                           : RingExchange(call).emit(round - (call.ranks - 1), steps);
  }
};

// A circulant reduce-scatter, then the same backwards as an allgather (Träff, 2024). As few bytes
// as the ring, in 2q rounds.
struct CirculantAllreduce : Schedule {
  using Schedule::Schedule;

  static int segments_in_slice(const Call&) { return 2; }

  static Cost cost(const Call& call) {
    return {2 * log_up(call.ranks), 2 * (call.bytes - call.bytes / call.ranks)};
  }

  int rounds() const override { return 2 * graph.levels(); }

  void emit(int round, Steps& steps) const override {
    if (round < graph.levels()) return CirculantReduceScatter(call).emit(round, steps);
    const Ring ring = call.ring();
    const int skip = graph.skip(round - graph.levels());
    const int count = graph.skip(round - graph.levels() + 1) - skip;
    steps.send(ring.behind(skip), call.blocks(call.rank, count));
    steps.receive(ring.ahead(skip), call.blocks(ring.ahead(skip), count));
  }

  trees::Circulant graph{call.ranks};
};

}  // namespace copse::coll
