#include "p2p/placement.hpp"

#include <doctest/doctest.h>

namespace copse::test {
namespace {

using namespace p2p;

Placement place(int rank, const std::vector<std::uint64_t>& machines, const Environment& given = {},
                int quota = 0) {
  std::vector<Whereabouts> all;
  all.reserve(machines.size());
  for (const std::uint64_t machine : machines) all.push_back({machine, CoreSet(0b11), quota});
  return {rank, all, Settings::load(given)};
}

std::vector<int> nodes(const Placement& placement) {
  std::vector<int> found(placement.ranks());
  for (int rank = 0; rank < placement.ranks(); ++rank) found[rank] = placement.node_of(rank);
  return found;
}

}  // namespace

TEST_CASE("nodes follow machines, however ranks are dealt to them") {
  const std::vector<std::uint64_t> machines{7, 5, 7, 5, 7};
  CHECK(nodes(place(0, machines)) == std::vector{0, 1, 0, 1, 0});
  CHECK(nodes(place(0, machines, {{"COPSE_RANKS_PER_NODE", "2"}})) == std::vector{0, 1, 0, 1, 2});
  CHECK(nodes(place(0, machines, {{"COPSE_TRANSPORT", "ofi"}})) == std::vector{0, 1, 2, 3, 4});
}

TEST_CASE("a machine is crowded when its ranks outnumber its cores or its quota") {
  CHECK(place(0, {7, 5, 7, 5, 7}).is_crowded());
  CHECK_FALSE(place(1, {7, 5, 7, 5, 7}).is_crowded());
  CHECK(place(1, {7, 5, 7, 5, 7}, {}, 1).is_crowded());
}

}  // namespace copse::test
