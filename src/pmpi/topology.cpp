#include "pmpi/topology.hpp"

#include <algorithm>
#include <vector>

#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

// A list of ranks for the MPI to fill, which some refuse if it is null.
class Peers {
 public:
  explicit Peers(int count) : ranks_(count + 1) {}

  int* data() { return ranks_.data(); }

  std::span<const int> read() {
    std::ranges::replace(ranks_, MPI_PROC_NULL, Neighbors::nobody);
    return std::span(ranks_).first(ranks_.size() - 1);
  }

 private:
  std::vector<int> ranks_;
};

Neighbors grid(MPI_Comm comm) {
  int dimensions = 0;
  check(PMPI_Cartdim_get(comm, &dimensions));
  Peers peers(2 * dimensions);
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    int* const pair = peers.data() + 2L * dimension;
    check(PMPI_Cart_shift(comm, dimension, 1, pair, pair + 1));
  }
  return Neighbors::of_grid(peers.read());
}

Neighbors graph(MPI_Comm comm) {
  int rank = 0;
  int degree = 0;
  check(PMPI_Comm_rank(comm, &rank));
  check(PMPI_Graph_neighbors_count(comm, rank, &degree));
  Peers peers(degree);
  check(PMPI_Graph_neighbors(comm, rank, degree, peers.data()));
  return Neighbors::of_graph(peers.read(), peers.read());
}

Neighbors distributed_graph(MPI_Comm comm) {
  int in_degree = 0;
  int out_degree = 0;
  int is_weighted = 0;
  check(PMPI_Dist_graph_neighbors_count(comm, &in_degree, &out_degree, &is_weighted));
  Peers sources(in_degree);
  Peers destinations(out_degree);
  std::vector<int> weights(in_degree + out_degree + 1);
  check(PMPI_Dist_graph_neighbors(comm, in_degree, sources.data(), weights.data(), out_degree,
                                  destinations.data(), weights.data() + in_degree));
  return Neighbors::of_graph(sources.read(), destinations.read());
}

}  // namespace

std::optional<Neighbors> read_topology(MPI_Comm comm) {
  int kind = MPI_UNDEFINED;
  check(PMPI_Topo_test(comm, &kind));
  if (kind == MPI_CART) return grid(comm);
  if (kind == MPI_GRAPH) return graph(comm);
  if (kind == MPI_DIST_GRAPH) return distributed_graph(comm);
  return {};
}

}  // namespace copse::pmpi
