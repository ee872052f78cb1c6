#pragma once

#include <algorithm>

#include "copse/schedule.hpp"

namespace copse::coll {

// Each block goes straight along its edge, and empty ones are skipped. Round t has the t-th edge
// between any two ranks, so most topologies take one round.
struct DirectNeighbors : Schedule {
  using Schedule::Schedule;

  // The cost assumes that the topology is a ring.
  static Cost cost(const Call& call) {
    return {
        .rounds = call.ranks == 2 ? 2 : 1, .bytes = 2 * call.bytes, .path = {2, 2 * call.bytes}};
  }

  int rounds() const override { return call.neighbors->most_parallel_edges(); }

  void emit(int round, Steps& steps) const override {
    const auto& [sources, destinations] = *call.neighbors;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Region arriving = call.block_from_neighbor(i);
      if (!is_due(sources[i], round, arriving)) continue;
      sources[i].peer == call.rank ? steps.copy(block_for_self(round), arriving)
                                   : steps.receive(sources[i].peer, arriving);
    }
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      const Region leaving = call.block_for_neighbor(i);
      if (is_due(destinations[i], round, leaving) && destinations[i].peer != call.rank) {
        steps.send(destinations[i].peer, leaving);
      }
    }
  }

  static bool is_due(Neighbors::Edge edge, int round, const Region& block) {
    return edge.peer != Neighbors::nobody && edge.number == round && block.run.bytes > 0;
  }

  Region block_for_self(int round) const {
    return call.block_for_neighbor(call.neighbors->destination_at({call.rank, round}));
  }
};

}  // namespace copse::coll
