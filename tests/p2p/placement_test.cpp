#include "p2p/placement.hpp"

#include <doctest/doctest.h>

#include "p2p/interface_choice.hpp"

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

Interfaces offer(std::initializer_list<Interface> entries) {
  Interfaces all;
  for (const Interface& entry : entries) all.entries.at(all.count++) = entry;
  return all;
}

constexpr Interface loopback{.subnet = 1, .address = 1, .is_loopback = true};
constexpr Interface bridge{.subnet = 2, .address = 2};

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

TEST_CASE("a job on one machine uses loopback") {
  const std::vector offers(2, offer({{3, 30}, loopback}));
  CHECK(choose_interface(offers, place(0, {7, 7})) == 1);
}

TEST_CASE("between machines, a bridge is passed over and a common subnet preferred") {
  const std::vector offers{offer({loopback, bridge, {9, 90}, {3, 30}}),
                           offer({loopback, bridge, {3, 31}})};
  CHECK(choose_interface(offers, place(0, {7, 5})) == 3);
  CHECK(choose_interface(offers, place(1, {7, 5})) == 2);
  CHECK_FALSE(choose_interface(std::vector(2, offer({loopback, bridge})), place(0, {7, 5})));
}

}  // namespace copse::test
