#pragma once

#include <span>

#include "base/topology.hpp"
#include "copse/levels.hpp"

namespace copse::trees {

// The levels whose teams cross as few caches, NUMA nodes and sockets as they can. `localities` has
// an entry for each of the node's `ranks`, of which there are at least two.
Levels levels_of(Ranks ranks, std::span<const Locality> localities);

}  // namespace copse::trees
