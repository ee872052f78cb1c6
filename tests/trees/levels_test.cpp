#include "trees/levels.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "support/large_node.hpp"

namespace copse::test {
namespace {

Levels levels_for(const std::vector<Locality>& localities) {
  std::vector<int> ranks(localities.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  return trees::levels_of(ranks, localities);
}

}  // namespace

TEST_CASE("levels: one edge leaves each cache and each socket, but for the top one's") {
  for (const LargeNode& node : nodes_of_128) {
    INFO(std::string(node.synthetic), ", step ", node.core_step);
    const std::vector<Locality> places = node.localities();
    const Levels levels = levels_for(places);
    for (const Domain domain : {Domain::cache, Domain::socket}) {
      std::set<Locality> domains;
      for (const Locality place : places) domains.insert(place.up_to(domain));
      std::size_t edges = 0;
      for (const Levels::Level& level : levels.levels) {
        for (const std::vector<int>& team : level.teams) {
          edges += std::ranges::count_if(team, [&](int rank) {
            return places[rank].up_to(domain) != places[team.front()].up_to(domain);
          });
        }
      }
      CHECK(edges == domains.size() - 1);
      CHECK((domains.size() > 1 || domain != Domain::cache));
    }
  }
}

TEST_CASE("levels: teams are small and end in one, even where nothing is known") {
  for (const int ranks : {17, 65, 100, 256}) {
    const Levels levels = levels_for(std::vector<Locality>(ranks));
    CHECK(levels.levels.size() == 2);
    CHECK(levels.levels.back().teams.size() == 1);
    for (const Levels::Level& level : levels.levels) {
      for (const std::vector<int>& team : level.teams) CHECK(team.size() <= 16);
    }
  }
}

}  // namespace copse::test
