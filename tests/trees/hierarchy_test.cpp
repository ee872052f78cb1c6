#include "trees/hierarchy.hpp"

#include <doctest/doctest.h>

#include <set>

#include "support/large_node.hpp"

namespace copse::test {

using trees::Hierarchy;

TEST_CASE("hierarchy: one edge leaves each cache and each socket, but for the top one's") {
  for (const LargeNode& node : nodes_of_128) {
    INFO(std::string(node.synthetic), ", step ", node.core_step);
    const std::vector<Locality> places = node.localities();
    const Hierarchy tree(places);
    std::set<int> caches;
    std::set<int> sockets;
    std::size_t cache_edges = 0;
    std::size_t socket_edges = 0;
    for (int rank = 0; rank < node.ranks; ++rank) {
      caches.insert(places[rank].cache);
      sockets.insert(places[rank].socket);
      for (const int child : tree.children(rank)) {
        cache_edges += places[child].cache != places[rank].cache ? 1 : 0;
        socket_edges += places[child].socket != places[rank].socket ? 1 : 0;
      }
    }
    CHECK(caches.size() > 1);
    CHECK(cache_edges == caches.size() - 1);
    CHECK(socket_edges == sockets.size() - 1);
  }
}

TEST_CASE("hierarchy: every rank is a few edges from every other, even where nothing is known") {
  for (const int ranks : {17, 65, 100, 256}) {
    const Hierarchy tree{std::vector<Locality>(ranks)};
    int most_hops = 0;
    for (int from = 0; from < ranks; ++from) {
      for (int to = 0; to < ranks; ++to) {
        int hops = 0;
        for (int at = from; at != to && hops < ranks; at = tree.toward(at, to)) ++hops;
        most_hops = std::max(most_hops, hops);
      }
    }
    CHECK(most_hops <= 2 * log_up(ranks, Hierarchy::most_in_group));
    REQUIRE(tree.partials(0).size() == 1);
    CHECK(tree.partials(0).front().size == ranks);
  }
}

}  // namespace copse::test
