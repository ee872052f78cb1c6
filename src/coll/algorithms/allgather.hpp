// All the allgathers work in the result buffer, and so need no scratch memory and no final
// rotation.
#pragma once

#include "copse/schedule.hpp"
#include "trees/butterfly.hpp"
#include "trees/knomial.hpp"

namespace copse::coll {

// Puts this rank's block in its place as `Exchange` starts. A first message of that block alone
// leaves from the input, and need not wait for the copy.
template <class Exchange>
struct Allgather : Exchange {
  using Exchange::Exchange;

  void emit(int round, Steps& steps) const override {
    const Call& given = this->call;
    if (round > 0) return Exchange::emit(round, steps);
    steps.redirected(given.blocks(given.rank), given.own_block(),
                     [&] { Exchange::emit(0, steps); });
    steps.copy(given.own_block(), given.blocks(given.rank));
  }
};

// A gather up a k-nomial tree, and then each rank gets the rest from its parent.
// 2 ceil(log_radix p) rounds, but only 2(p-1) messages.
struct TreeExchange : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const trees::Knomial tree(call.ranks, 0, call.radix());
    const std::size_t down = tree.root_degree() * call.ranks * call.bytes;
    return {
        2 * tree.levels(), down - (call.ranks - 1) * call.bytes, {2 * tree.root_degree(), down}};
  }

  int rounds() const override { return 2 * tree.levels(); }

  void emit(int round, Steps& steps) const override {
    const auto descend = [&](int level, auto blocks_for) {
      const int rank = call.rank;
      if (tree.level(rank) == level) steps.receive(tree.parent(rank), blocks_for(rank));
      tree.for_each_child(rank, level, [&](int child) { steps.send(child, blocks_for(child)); });
    };
    const auto subtree = [&](int top) { return call.blocks(top, tree.weight(top)); };
    const auto the_rest = [&](int top) {
      return call.blocks((top + tree.weight(top)) % call.ranks, call.ranks - tree.weight(top));
    };
    if (round >= tree.levels()) return descend(round - tree.levels(), the_rest);
    steps.reversed([&] { descend(tree.levels() - 1 - round, subtree); });
  }

  trees::Knomial tree{call.ranks, 0, call.radix()};
};

// Recursive doubling: partners swap all that they have. log2 p rounds if p is a power of two.
// Otherwise floor(log2 p) + 2, for some ranks hand their blocks in first and get the rest last.
struct ButterflyExchange : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const trees::Butterfly butterfly(call.ranks, 0);
    if (!butterfly.has_pairs()) return {butterfly.rounds(), (call.ranks - 1) * call.bytes};
    Cost cost{butterfly.rounds(), (2 * call.ranks + butterfly.dimensions()) * call.bytes};
    cost.is_bound = true;
    return cost;
  }

  int rounds() const override { return butterfly.rounds(); }

  void emit(int round, Steps& steps) const override {
    const int dimension = butterfly.dimension_in(round);
    const trees::RankRange corner = butterfly.ours();
    const bool leads = call.rank == corner.first;
    const auto blocks = [&](trees::RankRange group) {
      return call.blocks(group.first, group.size);
    };
    if (dimension >= 0 && dimension < butterfly.dimensions()) {
      if (!leads) return;
      steps.send(butterfly.partner(dimension), blocks(butterfly.ours(dimension)));
      steps.receive(butterfly.partner(dimension), blocks(butterfly.theirs(dimension)));
    } else if (corner.size == 2) {
      const int mate = leads ? call.rank + 1 : call.rank - 1;
      const bool inwards = dimension < 0;
      const Region moved = inwards ? call.blocks(corner.first + 1)
                                   : call.blocks(corner.end() % call.ranks, call.ranks - 1);
      inwards == leads ? steps.receive(mate, moved) : steps.send(mate, moved);
    }
  }

  trees::Butterfly butterfly{call.ranks, call.rank};
};

// Bruck et al. (1997): in round t a rank has the 2^t blocks from its own on, and gets the next
// 2^t from the rank that far ahead. q rounds and p-1 blocks for every p.
struct BruckExchange : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return {log_up(call.ranks), (call.ranks - 1) * call.bytes}; }

  int rounds() const override { return log_up(call.ranks); }

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    const int distance = 1 << round;
    const int count = std::min(distance, call.ranks - distance);
    steps.send(ring.behind(distance), call.blocks(call.rank, count));
    steps.receive(ring.ahead(distance), call.blocks(ring.ahead(distance), count));
  }
};

// Bruck with the distance halving, so that the longest messages go to the nearest ranks. Before
// the round at distance d, a rank has every 2d-th block behind it. Costs as much as Bruck.
struct ReversedBruckExchange : BruckExchange {
  using BruckExchange::BruckExchange;

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    const int distance = 1 << (rounds() - 1 - round);
    const int stride = 2 * distance;
    const int count = divide_up(call.ranks - distance, stride);
    const auto ending_at = [&](int last) {
      if (count == 1) return call.blocks(last);
      return Region{
          .pattern = {Ring{call.ranks, last}.behind((count - 1L) * stride), count, stride}};
    };
    steps.send(ring.ahead(distance), ending_at(call.rank));
    steps.receive(ring.behind(distance), ending_at(ring.behind(distance)));
  }
};

// Each round passes on the block that the last one brought. p-1 rounds and p-1 blocks, between
// neighbours only.
struct RingExchange : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    return ring_cost(call.ranks - 1, (call.ranks - 1) * call.bytes);
  }

  int rounds() const override { return call.ranks - 1; }

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    steps.send(ring.next(), call.blocks(ring.behind(round)));
    steps.receive(ring.previous(), call.blocks(ring.behind(round + 1)));
  }
};

}  // namespace copse::coll
