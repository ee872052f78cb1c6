#pragma once

#include "coll/algorithms/allgather.hpp"
#include "coll/schedule.hpp"
#include "trees/butterfly.hpp"

namespace copse::coll {

// Partners swap and fold whole vectors. Both put the lower rank's on the left, so all ranks get
// the same bits. log2 p rounds if p is a power of two. Otherwise floor(log2 p) + 2, for some ranks
// hand their vectors in first and get the result last. Best for short vectors.
struct RecursiveDoublingAllreduce {
  static int rounds(const Call& call) { return trees::Butterfly(call.ranks, call.rank).rounds(); }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Butterfly butterfly(call.ranks, call.rank);
    const int dimension = butterfly.dimension_in(round);
    const trees::Group corner = butterfly.ours();
    const bool leads = call.rank == corner.first;
    if (dimension >= 0 && dimension < butterfly.dimensions()) {
      if (!leads) return;
      const Region so_far =
          butterfly.ours(dimension).size > 1 ? call.result() : call.contribution();
      steps.send(butterfly.partner(dimension), so_far);
      steps.receive_reduce(call, butterfly.partner(dimension), so_far, call.result());
    } else if (corner.size == 2 && leads) {
      dimension < 0 ? steps.receive_reduce(call, call.rank + 1, call.contribution(), call.result())
                    : steps.send(call.rank + 1, call.result());
    } else if (corner.size == 2) {
      dimension < 0 ? steps.send(call.rank - 1, call.contribution())
                    : steps.receive(call.rank - 1, call.result());
    }
  }
};

// Each block goes once round the ring, collecting contributions, and ends at its own rank. A ring
// allgather follows. 2(p-1) rounds, and 2(p-1)/p of the vector per link. Best for long vectors.
// Blocks start at different ranks, so the operator must be commutative.
struct RingAllreduce {
  static int rounds(const Call& call) { return 2 * (call.ranks - 1); }

  static void emit(const Call& call, int round, Steps& steps) {
    if (round >= call.ranks - 1) return RingExchange::emit(call, round - (call.ranks - 1), steps);
    const trees::Ring ring = call.ring();
    const int leaving = ring.behind(round + 1);
    const int arriving = ring.behind(round + 2);
    steps.send(ring.next(), round == 0 ? call.contribution_block(leaving) : call.blocks(leaving));
    steps.receive_reduce(call, ring.previous(), call.contribution_block(arriving),
                         call.blocks(arriving));
  }
};

}  // namespace copse::coll
