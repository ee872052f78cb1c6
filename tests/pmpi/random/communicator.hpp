// Random communicators and topologies. Every rank belongs to one part of each.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "dice.hpp"
#include "handle.hpp"

namespace copse::test {

// Where a received block comes from: a rank, or MPI_PROC_NULL, and one of that rank's send blocks.
struct Origin {
  int rank;
  int block;
};

// Of this rank.
struct Neighbours {
  std::vector<Origin> sources;
  std::vector<int> destinations;
};

enum class Topology : std::uint8_t { none, cartesian, graph, distributed };

struct Communicator {
  Communicator(Handle<MPI_Comm> made, std::string how)
      : handle(std::move(made)), name(std::move(how)) {
    MPI_Comm_rank(*handle, &rank);
    MPI_Comm_size(*handle, &size);
  }

  Handle<MPI_Comm> handle;
  std::string name;
  int rank = 0;
  int size = 0;
  Topology topology = Topology::none;
  Neighbours neighbours;
  bool introduced = false;  // It has had a blocking or _init call, or duplicates one that had.
};

inline Communicator duplicate(const Communicator& parent) {
  Communicator copy = parent;
  copy.handle = construct(MPI_Comm_free, MPI_Comm_dup, *parent.handle);
  copy.name = "dup of " + parent.name;
  return copy;
}

inline Communicator split(Dice& dice, const Communicator& parent) {
  const int colours = dice.between(1, 2);
  Dice own(mix(dice.bits(), parent.rank));
  const int colour = own.below(colours);
  const int key = own.below(100);
  return {construct(MPI_Comm_free, MPI_Comm_split, *parent.handle, colour, key),
          "split of " + parent.name};
}

inline Communicator cartesian(Dice& dice, const Communicator& parent) {
  const int dimensions = dice.between(1, 3);
  std::vector<int> sizes;
  std::vector<int> periodic;
  Neighbours neighbours;
  std::string name = "Cartesian";
  for (int stride = parent.size, left = dimensions; left > 0; --left) {
    const int size = sizes.emplace_back(left == 1 ? stride : dice.divisor(stride));
    const bool wraps = periodic.emplace_back(dice.below(2)) != 0;
    name += fmt::format(" {}{}", size, wraps ? "p" : "");
    stride /= size;
    const int here = parent.rank / stride % size;
    for (const int there : {here - 1, here + 1}) {
      const int wrapped = (there + size) % size;
      const int peer =
          wraps || wrapped == there ? parent.rank + (wrapped - here) * stride : MPI_PROC_NULL;
      // What is sent upwards arrives from below, even if both neighbours are one rank.
      neighbours.sources.push_back({peer, static_cast<int>(neighbours.sources.size()) ^ 1});
      neighbours.destinations.push_back(peer);
    }
  }
  Communicator made(construct(MPI_Comm_free, MPI_Cart_create, *parent.handle, dimensions,
                              sizes.data(), periodic.data(), 0),
                    name + " of " + parent.name);
  made.topology = Topology::cartesian;
  made.neighbours = neighbours;
  return made;
}

// Each rank's destinations, with loops and repeated edges.
inline std::vector<std::vector<int>> random_edges(Dice& dice, int ranks, bool symmetric) {
  std::vector<std::vector<int>> edges(ranks);
  for (int left = dice.between(0, (symmetric ? 2 : 3) * ranks); left > 0; --left) {
    const int from = dice.below(ranks);
    const int to = dice.below(ranks);
    edges[from].push_back(to);
    if (symmetric && from != to) edges[to].push_back(from);
  }
  for (auto& destinations : edges) dice.shuffle(destinations);
  return edges;
}

// Repeated edges match in order.
inline Neighbours match(const std::vector<std::vector<int>>& edges, const std::vector<int>& sources,
                        int rank) {
  Neighbours neighbours{{}, edges[rank]};
  std::vector<int> next(edges.size());
  for (const int source : sources) {
    while (edges[source][next[source]] != rank) ++next[source];
    neighbours.sources.push_back({source, next[source]++});
  }
  return neighbours;
}

// MPIs refuse a null array even where it is empty.
template <class T>
const T* array_of(const std::vector<T>& items) {
  static const T none{};
  return items.empty() ? &none : items.data();
}

inline Communicator graph(Dice& dice, const Communicator& parent) {
  const auto edges = random_edges(dice, parent.size, true);
  std::vector<int> ends;
  std::vector<int> all;
  for (const auto& destinations : edges) {
    all.insert(all.end(), destinations.begin(), destinations.end());
    ends.push_back(static_cast<int>(all.size()));
  }
  Communicator made(construct(MPI_Comm_free, MPI_Graph_create, *parent.handle, parent.size,
                              ends.data(), array_of(all), 0),
                    "graph of " + parent.name);
  made.topology = Topology::graph;
  made.neighbours = match(edges, edges[parent.rank], parent.rank);
  return made;
}

inline Communicator distributed_graph(Dice& dice, const Communicator& parent) {
  const auto edges = random_edges(dice, parent.size, false);
  const std::vector<int>& destinations = edges[parent.rank];
  std::vector<int> sources;
  for (int rank = 0; rank < parent.size; ++rank) {
    sources.insert(sources.end(), std::ranges::count(edges[rank], parent.rank), rank);
  }
  dice.shuffle(sources);
  // Open MPI would keep the parent's kind of topology as well, and crash when asked about it.
  const auto plain = construct(MPI_Comm_free, MPI_Comm_split, *parent.handle, 0, 0);
  Communicator made(construct(MPI_Comm_free, MPI_Dist_graph_create_adjacent, *plain,
                              static_cast<int>(sources.size()), array_of(sources), MPI_UNWEIGHTED,
                              static_cast<int>(destinations.size()), array_of(destinations),
                              MPI_UNWEIGHTED, MPI_INFO_NULL, 0),
                    "distributed graph of " + parent.name);
  made.topology = Topology::distributed;
  made.neighbours = match(edges, sources, parent.rank);
  return made;
}

// Takes a seed, since parts of different sizes roll different numbers of times.
inline Communicator random_communicator(std::uint64_t seed, const Communicator& parent) {
  Dice dice(seed);
  switch (dice.below(7)) {
    case 0: return cartesian(dice, parent);
    case 1: return graph(dice, parent);
    case 2: return distributed_graph(dice, parent);
    case 3:
    case 4: return split(dice, parent);
    default: return duplicate(parent);
  }
}

}  // namespace copse::test
