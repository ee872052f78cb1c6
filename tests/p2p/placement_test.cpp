#include "p2p/placement.hpp"

#include <doctest/doctest.h>

#include "p2p/greetings.hpp"
#include "support/placements.hpp"

namespace copse::test {
namespace {

using namespace p2p;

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
  CHECK(place(3, {7, 5, 7, 5, 7}, {}, 1).is_crowded());  // by its neighbour's quota
  CHECK(place(0, std::vector<std::uint64_t>(47, 7)).ranks_per_core() == 24);
}

TEST_CASE("each node greets the next, and each NIC in use is greeted from the next machine") {
  const auto greeted_by = [](int rank, const std::vector<std::uint32_t>& nics) {
    return Greetings::of(place(rank, {7, 7, 5, 5}), nics).to;
  };
  CHECK(greeted_by(0, {1, 1, 1, 1}) == std::vector{2});
  CHECK(greeted_by(1, {1, 1, 1, 1}).empty());
  CHECK(greeted_by(2, {1, 1, 2, 2}) == std::vector{0});
  CHECK(greeted_by(0, {1, 2, 1, 2}) == std::vector{2, 2, 3});
  CHECK(greeted_by(2, {1, 2, 1, 2}) == std::vector{0, 0, 1});
  CHECK(Greetings::of(place(3, {7, 7, 5, 5}), std::vector{1U, 2U, 1U, 2U}).from == std::vector{0});
}

}  // namespace copse::test
