#include "p2p/placement.hpp"

#include <doctest/doctest.h>

#include "p2p/greetings.hpp"
#include "support/checks.hpp"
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

TEST_CASE("a stated topology gives each rank a core, and is refused if it has too few") {
  const std::vector<std::uint64_t> one_machine(4, 7);
  const p2p::Placement placement =
      place(0, one_machine, {{"COPSE_TOPOLOGY", "pack:2 core:2 pu:1"}});
  CHECK(placement.info_of(1).locality.socket == 0);
  CHECK(placement.info_of(2).locality.socket == 1);
  CHECK(placement.most_ranks_per_core() == 1);
  CHECK(placement.is_crowded());
  CHECK(error_of([&] { place(0, one_machine, {{"COPSE_TOPOLOGY", "core:3 pu:1"}}); }) ==
        Has{"3 cores, which is too few for 4 ranks"});
  CHECK(error_of([&] { place(0, one_machine, {{"COPSE_TOPOLOGY", "big"}}); }) ==
        Has{"COPSE_TOPOLOGY=big: hwloc cannot read"});
}

}  // namespace copse::test
