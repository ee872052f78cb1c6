#include "p2p/nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <vector>

namespace copse::p2p {
namespace {

// The numbers in a file that holds a list such as "0-3,8".
std::vector<unsigned> read_ranges(const std::filesystem::path& path) {
  std::vector<unsigned> numbers;
  std::ifstream file(path);
  for (unsigned first = 0; file >> first; file.ignore()) {
    unsigned last = first;
    if (file.peek() == '-') file.ignore() >> last;
    for (unsigned number = first; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

// An IP interface has a speed in Mbit/s, or -1. An RDMA device has ports with rates in Gbit/s, of
// which libfabric uses the first active one.
std::uint32_t read_megabits(const std::filesystem::path& nic) {
  constexpr int active_state = 4;
  if (int megabits = 0; std::ifstream(nic / "speed") >> megabits) return std::max(megabits, 0);
  for (int number = 1;; ++number) {
    const std::filesystem::path port = nic / "ports" / std::to_string(number);
    int state = 0;
    double gigabits = 0;
    if (!(std::ifstream(port / "state") >> state)) return 0;
    std::ifstream(port / "rate") >> gigabits;
    if (state == active_state) return static_cast<std::uint32_t>(gigabits * 1000);
  }
}

// A NUMA node's row of distances has one entry for each node that is online.
std::uint16_t read_distance(const std::filesystem::path& nic, const CoreSet& cores,
                            const std::filesystem::path& numa_nodes) {
  int home = -1;
  std::ifstream(nic / "device/numa_node") >> home;
  std::ifstream row(numa_nodes / fmt::format("node{}/distance", home));
  const auto is_ours = [&](unsigned core) { return cores[core % cores.size()]; };
  std::uint16_t nearest = 0;
  for (const unsigned node : read_ranges(numa_nodes / "online")) {
    std::uint16_t distance = 0;
    if (!(row >> distance)) break;
    if ((nearest == 0 || distance < nearest) &&
        std::ranges::any_of(read_ranges(numa_nodes / fmt::format("node{}/cpulist", node)), is_ours))
      nearest = distance;
  }
  return nearest;
}

}  // namespace

NicFacts nic_facts(const std::string& name, const CoreSet& cores,
                   const std::filesystem::path& root) {
  for (const char* const kind : {"infiniband", "cxi", "net"}) {
    const std::filesystem::path nic = root / "sys/class" / kind / name;
    if (std::error_code ignored; exists(nic, ignored))
      return {read_megabits(nic), read_distance(nic, cores, root / "sys/devices/system/node")};
  }
  return {};
}

}  // namespace copse::p2p
