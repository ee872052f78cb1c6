// Nodes with more cores than any test machine has.
#pragma once

#include <array>
#include <vector>

#include "base/topology.hpp"

namespace copse::test {

struct LargeNode {
  const char* synthetic;
  int ranks;
  int core_step;  // rank r has core r * core_step, and one core further for each time that wraps

  std::vector<Locality> localities() const {
    const Topology topology(synthetic);
    std::vector<Locality> found(ranks);
    for (int rank = 0; rank < ranks; ++rank)
      found[rank] =
          topology.locate(CoreSet().set(rank * core_step % ranks + rank * core_step / ranks));
    return found;
  }
};

inline constexpr std::array nodes_of_128{
    LargeNode{"pack:2 numa:4 l3:2 core:8 pu:1", 128, 1},  // many small caches, filled in order
    LargeNode{"pack:2 l3:8 core:8 pu:1", 128, 64},        // the sockets in turn
    LargeNode{"pack:2 l3:1 core:64 pu:1", 128, 1},        // one cache for a socket
    LargeNode{"pack:1 l3:32 core:4 pu:1", 128, 4}};       // the caches in turn

}  // namespace copse::test
