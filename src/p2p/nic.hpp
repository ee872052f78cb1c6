// What the kernel says about a network card.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/machine.hpp"

namespace copse::p2p {

// A field is 0 where the kernel does not tell.
struct NicFacts {
  std::uint32_t megabits_per_second = 0;
  std::uint16_t distance = 0;  // from the nearest of the given cores, in the units of NUMA's table
};

// `name` is that of an RDMA device, such as mlx5_0 or cxi0, or of an IP interface, such as eth0.
NicFacts nic_facts(const std::string& name, const CoreSet& cores,
                   const std::filesystem::path& root = "/");

}  // namespace copse::p2p
