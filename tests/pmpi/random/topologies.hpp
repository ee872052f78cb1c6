// Random communicators with a topology, by each of MPI's constructors.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <string>
#include <vector>

#include "communicator.hpp"
#include "dice.hpp"
#include "failure.hpp"

namespace copse::test {

// A grid or graph now and then leaves out the last rank.
inline int random_size(Dice& dice, const Communicator& parent) {
  return dice.one_in(5) ? std::max(parent.size - 1, 1) : parent.size;
}

inline Communicator with_axes(Communicator grid, const std::vector<Axis>& axes) {
  if (!grid.is_member) return grid;
  grid.has_topology = true;
  grid.axes = axes;
  auto& [sources, destinations] = grid.neighbours;
  std::string shape;
  for (int stride = grid.size; const auto [size, is_periodic] : axes) {
    shape += fmt::format("{}{} ", size, is_periodic ? "p" : "");
    stride /= size;
    const int here = grid.rank / stride % size;
    for (const int there : {here - 1, here + 1}) {
      const int wrapped = (there + size) % size;
      const int peer =
          is_periodic || wrapped == there ? grid.rank + (wrapped - here) * stride : MPI_PROC_NULL;
      // What is sent upwards arrives from below, even if both neighbours are one rank.
      sources.push_back({peer, static_cast<int>(sources.size()) ^ 1});
      destinations.push_back(peer);
    }
  }
  grid.name = shape + grid.name;
  return grid;
}

inline Communicator cart_create(Dice& dice, const Communicator& parent) {
  const int dimensions = dice.between(1, 3);
  std::vector<Axis> axes;
  std::vector<int> sizes;
  std::vector<int> periods;
  for (int ranks = random_size(dice, parent), left = dimensions; left > 0; --left) {
    ranks /= sizes.emplace_back(left == 1 ? ranks : dice.divisor(ranks));
    axes.push_back({sizes.back(), periods.emplace_back(dice.below(2)) != 0});
  }
  return with_axes({new_comm(MPI_Cart_create, *parent.handle, dimensions, sizes.data(),
                             periods.data(), dice.below(2)),
                    "cart_create of " + parent.name},
                   axes);
}

// It keeps at least one axis, because MPIs differ on which ranks get a grid of none.
inline Communicator cart_sub(Dice& dice, const Communicator& parent) {
  Communicator grid = parent.axes.empty() ? cart_create(dice, parent) : parent;
  if (grid.axes.empty()) return grid;
  std::vector<int> remain(grid.axes.size());
  dice.pick(remain) = 1;
  std::vector<Axis> axes;
  for (std::size_t axis = 0; axis < remain.size(); ++axis) {
    remain[axis] |= dice.below(2);
    if (remain[axis] != 0) axes.push_back(grid.axes[axis]);
  }
  return with_axes(
      {new_comm(MPI_Cart_sub, *grid.handle, remain.data()), "cart_sub of " + grid.name}, axes);
}

using Edges = std::vector<std::vector<int>>;

// Each rank's destinations, with loops and repeated edges.
inline Edges random_edges(Dice& dice, int ranks, bool symmetric) {
  Edges edges(ranks);
  for (int left = dice.between(0, (symmetric ? 2 : 3) * ranks); left > 0; --left) {
    const int from = dice.below(ranks);
    const int to = dice.below(ranks);
    edges[from].push_back(to);
    if (symmetric && from != to) edges[to].push_back(from);
  }
  for (auto& destinations : edges) dice.shuffle(destinations);
  return edges;
}

// In the order of their ranks, once for each edge.
inline std::vector<int> sources_of(const Edges& edges, int rank) {
  std::vector<int> sources;
  for (int source = 0; source < std::ssize(edges); ++source) {
    sources.insert(sources.end(), std::ranges::count(edges[source], rank), source);
  }
  return sources;
}

// Repeated edges match in order.
inline Communicator with_edges(Communicator graph, const Edges& edges,
                               const std::vector<int>& sources) {
  graph.has_topology = true;
  graph.neighbours.destinations = edges[graph.rank];
  std::vector<int> next(edges.size());
  for (const int source : sources) {
    while (edges[source][next[source]] != graph.rank) ++next[source];
    graph.neighbours.sources.push_back({source, next[source]++});
  }
  return graph;
}

inline Communicator graph_create(Dice& dice, const Communicator& parent) {
  const int ranks = random_size(dice, parent);
  const Edges edges = random_edges(dice, ranks, true);
  std::vector<int> ends;
  std::vector<int> all;
  for (const auto& destinations : edges) {
    all.insert(all.end(), destinations.begin(), destinations.end());
    ends.push_back(static_cast<int>(all.size()));
  }
  Communicator graph(
      new_comm(MPI_Graph_create, *parent.handle, ranks, ends.data(), array_of(all), 0),
      "graph_create of " + parent.name);
  if (!graph.is_member) return graph;
  return with_edges(graph, edges, edges[graph.rank]);
}

// Open MPI 5 would give a distributed graph its parent's kind of topology as well, and then fail
// in its own neighbourhood calls. Its MPI_Comm_create_group passes a topology on too.
inline Handle<MPI_Comm> without_topology(const Communicator& comm) {
  int topology = MPI_UNDEFINED;
  MPI_Topo_test(*comm.handle, &topology);
  return topology != MPI_UNDEFINED ? new_comm(MPI_Comm_split, *comm.handle, 0, 0) : comm.handle;
}

inline Communicator dist_graph_create_adjacent(Dice& dice, const Communicator& parent) {
  const Edges edges = random_edges(dice, parent.size, false);
  const std::vector<int>& destinations = edges[parent.rank];
  std::vector<int> sources = sources_of(edges, parent.rank);
  dice.shuffle(sources);
  return with_edges({new_comm(MPI_Dist_graph_create_adjacent, *without_topology(parent),
                              static_cast<int>(sources.size()), array_of(sources), MPI_UNWEIGHTED,
                              static_cast<int>(destinations.size()), array_of(destinations),
                              MPI_UNWEIGHTED, MPI_INFO_NULL, 0),
                     "dist_graph_create_adjacent of " + parent.name},
                    edges, sources);
}

// Any rank may name an edge. The MPI chooses the order of a rank's neighbours, so the ranks tell
// each other about it afterwards, by a call that passes copse by.
inline Communicator dist_graph_create(Dice& dice, const Communicator& parent) {
  Edges edges = random_edges(dice, parent.size, false);
  std::vector<int> tails;
  std::vector<int> heads;
  int most_degree = 1;
  for (int tail = 0; tail < parent.size; ++tail) {
    most_degree = std::max(most_degree, static_cast<int>(edges[tail].size()));
    for (const int head : edges[tail]) {
      if (dice.below(parent.size) != parent.rank) continue;
      tails.push_back(tail);
      heads.push_back(head);
    }
  }
  const std::vector<int> degrees(tails.size(), 1);
  const Communicator graph(
      new_comm(MPI_Dist_graph_create, *without_topology(parent), static_cast<int>(tails.size()),
               array_of(tails), array_of(degrees), array_of(heads), MPI_UNWEIGHTED, MPI_INFO_NULL,
               0),
      "dist_graph_create of " + parent.name);

  const std::vector<int> named_sources = sources_of(edges, graph.rank);
  std::vector<int> sources(named_sources.size() + 1);
  std::vector<int> destinations(most_degree);
  MPI_Dist_graph_neighbors(*graph.handle, static_cast<int>(named_sources.size()), sources.data(),
                           MPI_UNWEIGHTED, static_cast<int>(edges[graph.rank].size()),
                           destinations.data(), MPI_UNWEIGHTED);
  sources.pop_back();
  require(std::ranges::is_permutation(sources, named_sources), "a graph has the wrong sources");
  std::vector<int> all(destinations.size() * graph.size);
  PMPI_Allgather(destinations.data(), most_degree, MPI_INT, all.data(), most_degree, MPI_INT,
                 *graph.handle);
  for (auto next = all.begin(); std::vector<int> & ordered : edges) {
    require(std::is_permutation(ordered.begin(), ordered.end(), next),
            "a graph has the wrong destinations");
    std::copy_n(next, ordered.size(), ordered.begin());
    next += most_degree;
  }
  return with_edges(graph, edges, sources);
}

}  // namespace copse::test
