#include "p2p/interface_choice.hpp"

#include "p2p/nic.hpp"
#include "support/checks.hpp"
#include "support/placements.hpp"

namespace copse::test {
namespace {

using p2p::Interface;
using p2p::Rails;
using RankInterfaces = std::vector<std::vector<Interface>>;
using Choices = std::vector<int>;

constexpr Interface loopback{.subnet = 1, .address = 1, .is_loopback = true};
constexpr Interface bridge{.subnet = 2, .address = 2};

// The NIC has no address, so that all ranks can be given the same.
Interface make_nic(std::uint64_t nic, std::uint64_t subnet, std::uint32_t gigabits,
                   std::uint16_t distance = 0) {
  return {
      .subnet = subnet, .nic = nic, .megabits_per_second = 1000 * gigabits, .distance = distance};
}

// Each rank's choice, or -1.
Choices choices(const std::vector<std::uint64_t>& machines, const RankInterfaces& interfaces,
                Rails rails = Rails::several, int sockets = 1) {
  const p2p::Placement first = place(0, machines);
  p2p::Subnets common = p2p::Subnets::of(interfaces.at(0), 0);
  for (int rank = 1; rank < first.ranks(); ++rank)
    common = p2p::Subnets::combine(common,
                                   p2p::Subnets::of(interfaces.at(rank), first.machine_of(rank)));
  Choices made;
  for (int rank = 0; rank < first.ranks(); ++rank) {
    const auto choice = choose_interface(interfaces.at(rank), common,
                                         place(rank, machines, {}, {}, sockets), rails);
    made.push_back(choice ? static_cast<int>(*choice) : -1);
  }
  return made;
}

}  // namespace

TEST_CASE("a job on one machine uses loopback") {
  CHECK(choices({7, 7}, RankInterfaces(2, {{3, 30}, loopback})) == Choices{1, 1});
}

TEST_CASE("between machines, a bridge is passed over and a common subnet preferred") {
  CHECK(choices({7, 5}, {{loopback, bridge, {9, 90}, {3, 30}}, {loopback, bridge, {3, 31}}}) ==
        Choices{3, 2});
  CHECK(choices({7, 5}, RankInterfaces(2, {loopback, bridge})) == Choices{-1, -1});
}

TEST_CASE("the fastest common subnet wins, and is as fast as its slowest rank") {
  CHECK(choices({7, 5}, RankInterfaces(2, {make_nic(1, 3, 25), make_nic(2, 4, 200)})) ==
        Choices{1, 1});
  CHECK(choices({7, 5}, {{make_nic(1, 3, 25), make_nic(2, 4, 200)},
                         {make_nic(2, 4, 10), make_nic(1, 3, 25)}}) == Choices{0, 1});
  CHECK(choices({7, 5}, {{make_nic(1, 3, 25), make_nic(2, 4, 200)}, {make_nic(1, 3, 25)}}) ==
        Choices{0, 0});
}

TEST_CASE("a NIC of unknown speed keeps its place in the provider's order") {
  CHECK(choices({7, 5}, RankInterfaces(2, {make_nic(1, 3, 0), make_nic(2, 4, 10)})) ==
        Choices{0, 0});
  CHECK(choices({7, 5}, RankInterfaces(2, {make_nic(1, 3, 10), make_nic(2, 4, 0)})) ==
        Choices{0, 0});
}

TEST_CASE("each machine's ranks take turns on its fastest NICs") {
  const RankInterfaces interfaces(6,
                                  {make_nic(1, 3, 25), make_nic(2, 3, 100), make_nic(3, 3, 100)});
  CHECK(choices({7, 5, 7, 5, 7, 5}, interfaces) == Choices{1, 1, 2, 2, 1, 1});
  CHECK(choices({7, 5, 7, 5, 7, 5}, interfaces, Rails::one) == Choices(6, 1));
}

TEST_CASE("ranks take turns on the NICs that are nearest, but speed comes first") {
  const std::vector left{make_nic(1, 3, 100, 10), make_nic(2, 3, 100, 10), make_nic(3, 3, 100, 32)};
  const std::vector right{make_nic(1, 3, 100, 32), make_nic(2, 3, 100, 32),
                          make_nic(3, 3, 100, 10)};
  CHECK(choices({7, 7, 7, 7, 7}, {left, right, left, right, left}, Rails::several, 2) ==
        Choices{0, 2, 1, 2, 0});
  CHECK(choices({7, 5}, RankInterfaces(2, {make_nic(1, 3, 25, 10), make_nic(2, 3, 100, 32)})) ==
        Choices{1, 1});
}

TEST_CASE("ranks are not spread over subnets, which need not be joined") {
  CHECK(choices({7, 7, 5, 5}, RankInterfaces(4, {make_nic(1, 3, 100), make_nic(2, 4, 100)})) ==
        Choices(4, 0));
}

TEST_CASE("with no common subnet, each rank takes its fastest NIC") {
  CHECK(choices({7, 5}, {{make_nic(1, 3, 1), make_nic(2, 4, 100)},
                         {make_nic(2, 5, 100), make_nic(1, 6, 1)}}) == Choices{1, 0});
}

TEST_CASE("a NIC's speed and distance are read from the kernel's files") {
  const Folder root;
  root.write("sys/devices/system/node/online", "0,2-3\n");
  root.write("sys/devices/system/node/node0/cpulist", "0-3,8-11\n");
  root.write("sys/devices/system/node/node2/cpulist", "4-7\n");
  root.write("sys/devices/system/node/node3/cpulist", "\n");
  root.write("sys/devices/system/node/node2/distance", "32 10 12\n");
  root.write("sys/class/infiniband/mlx5_0/device/numa_node", "2\n");
  root.write("sys/class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
  root.write("sys/class/infiniband/mlx5_0/ports/1/rate", "10 Gb/sec (4X SDR)\n");
  root.write("sys/class/infiniband/mlx5_0/ports/2/state", "4: ACTIVE\n");
  root.write("sys/class/infiniband/mlx5_0/ports/2/rate", "400 Gb/sec (4X NDR)\n");
  root.write("sys/class/net/eth0/speed", "25000\n");
  root.write("sys/class/net/eth1/speed", "-1\n");
  root.write("sys/class/net/eth1/device/numa_node", "-1\n");
  const auto facts = [&](const std::string& name, const CoreSet& cores) {
    const p2p::NicFacts found = p2p::nic_facts(name, cores, root.path());
    return std::pair<int, int>(found.megabits_per_second, found.distance);
  };
  CHECK(facts("mlx5_0", CoreSet().set(9)) == std::pair(400'000, 32));
  CHECK(facts("mlx5_0", CoreSet().set(3).set(4)) == std::pair(400'000, 10));
  CHECK(facts("eth0", CoreSet().set()) == std::pair(25'000, 0));
  CHECK(facts("eth1", CoreSet().set()) == std::pair(0, 0));
  CHECK(facts("absent", CoreSet().set()) == std::pair(0, 0));
}

}  // namespace copse::test
