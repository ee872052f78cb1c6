#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

namespace copse {

// One rank's edges in a topology, in the order of its blocks. Two ranks may share several edges,
// and a rank may be its own neighbour.
struct Neighbors {
  // The peer of a block that stays as it is, as at the border of a grid.
  static constexpr int nobody = -1;

  struct Edge {
    int peer = nobody;
    int number = 0;  // among the edges from one rank to another. Both ends count alike

    bool operator==(const Edge&) const = default;
  };

  // The n-th block that a rank sends to a peer is the n-th that the peer receives from it.
  static Neighbors of_graph(std::span<const int> sources, std::span<const int> destinations) {
    return {numbered(sources), numbered(destinations)};
  }

  // `peers` has the lower and the higher neighbour in each dimension. What goes to the lower one
  // arrives there as from its higher one, even where the two are the same rank.
  static Neighbors of_grid(std::span<const int> peers) {
    std::vector<int> opposites(peers.size());
    for (std::size_t i = 0; i < peers.size(); ++i) opposites[i] = peers[i ^ 1];
    Neighbors grid = of_graph(opposites, peers);
    for (std::size_t i = 0; i < peers.size(); i += 2)
      std::swap(grid.sources[i], grid.sources[i + 1]);
    return grid;
  }

  // The position of an edge among the destinations, or their count if it is not one.
  std::size_t destination_at(Edge edge) const {
    return std::ranges::find(destinations, edge) - destinations.begin();
  }

  // The most edges that this rank has to or from one peer.
  int most_parallel_edges() const {
    int most = 0;
    for (const Edge& edge : sources) most = std::max(most, edge.number + 1);
    for (const Edge& edge : destinations) most = std::max(most, edge.number + 1);
    return most;
  }

  std::vector<Edge> sources;
  std::vector<Edge> destinations;

 private:
  static std::vector<Edge> numbered(std::span<const int> peers) {
    std::vector<Edge> edges;
    std::map<int, int> seen;
    for (const int peer : peers) edges.push_back({peer, peer == nobody ? 0 : seen[peer]++});
    return edges;
  }
};

}  // namespace copse
