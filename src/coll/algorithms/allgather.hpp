// All of these work in the result buffer, and so need no scratch memory and no final rotation.
#pragma once

#include "coll/schedule.hpp"
#include "trees/butterfly.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

// Puts this rank's block in its place before `Exchange` starts.
template <class Exchange>
struct Allgather : Exchange {
  static void emit(const Call& call, int round, Steps& steps) {
    if (round == 0) steps.copy(call.own_block(), call.blocks(call.rank));
    Exchange::emit(call, round, steps);
  }
};

// A gather up a k-nomial tree, then a bcast down it. 2 ceil(log_radix p) rounds, but only 2(p-1)
// messages.
struct TreeExchange {
  static int rounds(const Call& call) { return 2 * log_up(call.ranks, call.radix()); }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Knomial tree(call.ranks, 0, call.radix());
    const int rank = call.rank;
    if (round < tree.levels()) {
      const int level = tree.levels() - 1 - round;
      const auto subtree = [&](int top) { return call.blocks(top, tree.weight(top)); };
      tree.for_each_child(rank, level, [&](int child) { steps.receive(child, subtree(child)); });
      if (tree.level(rank) == level) steps.send(tree.parent(rank), subtree(rank));
    } else {
      const int level = round - tree.levels();
      const Region all = call.blocks(0, call.ranks);
      if (tree.level(rank) == level) steps.receive(tree.parent(rank), all);
      tree.for_each_child(rank, level, [&](int child) { steps.send(child, all); });
    }
  }
};

// Recursive doubling: partners swap all that they have. log2 p rounds if p is a power of two.
// Otherwise floor(log2 p) + 2, for some ranks hand their blocks in first and get the result last.
struct ButterflyExchange {
  static int rounds(const Call& call) { return trees::Butterfly(call.ranks, call.rank).rounds(); }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Butterfly butterfly(call.ranks, call.rank);
    const int dimension = butterfly.dimension_in(round);
    const trees::Group corner = butterfly.ours();
    const bool leads = call.rank == corner.first;
    if (dimension >= 0 && dimension < butterfly.dimensions()) {
      if (!leads) return;
      steps.send(butterfly.partner(dimension), call.blocks(butterfly.ours(dimension)));
      steps.receive(butterfly.partner(dimension), call.blocks(butterfly.theirs(dimension)));
    } else if (corner.size == 2) {
      const int mate = leads ? call.rank + 1 : call.rank - 1;
      const bool inwards = dimension < 0;
      const Region moved = inwards ? call.blocks(corner.first + 1) : call.blocks(0, call.ranks);
      inwards == leads ? steps.receive(mate, moved) : steps.send(mate, moved);
    }
  }
};

// Bruck et al. (1997): in round t a rank has the 2^t blocks from its own on, and gets the next
// 2^t from the rank that far ahead. ceil(log2 p) rounds and p-1 blocks for every p.
struct BruckExchange {
  static int rounds(const Call& call) { return log_up(call.ranks); }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Ring ring = call.ring();
    const int distance = 1 << round;
    const int count = std::min(distance, call.ranks - distance);
    steps.send(ring.behind(distance), call.blocks(call.rank, count));
    steps.receive(ring.ahead(distance), call.blocks(ring.ahead(distance), count));
  }
};

// Bruck with the distance halving, so that the longest messages go to the nearest ranks. Before
// the round at distance d, a rank has every 2d-th block behind it. Costs as much as Bruck.
struct ReversedBruckExchange {
  static int rounds(const Call& call) { return log_up(call.ranks); }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Ring ring = call.ring();
    const int distance = 1 << (rounds(call) - 1 - round);
    const int stride = 2 * distance;
    const int count = divide_up(call.ranks - distance, stride);
    const int reach = (count - 1) * stride;
    steps.send(ring.ahead(distance), call.blocks(ring.behind(reach), count, stride));
    steps.receive(ring.behind(distance), call.blocks(ring.behind(reach + distance), count, stride));
  }
};

// Each round passes on the block that the last one brought. p-1 rounds and p-1 blocks, between
// neighbours only. Best for long blocks.
struct RingExchange {
  static int rounds(const Call& call) { return call.ranks - 1; }

  static void emit(const Call& call, int round, Steps& steps) {
    const trees::Ring ring = call.ring();
    steps.send(ring.next(), call.blocks(ring.behind(round)));
    steps.receive(ring.previous(), call.blocks(ring.behind(round + 1)));
  }
};

}  // namespace copse::coll
