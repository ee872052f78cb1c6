// A libfabric provider retries an unreachable address for ever. So at start-up some ranks greet
// others under a deadline, while the job can still do without copse.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "p2p/placement.hpp"

namespace copse::p2p {

// The ranks to which this rank sends a greeting, and from which it expects one. Each node's leader
// greets the next node's. Two NICs of a machine may be in one subnet and yet on separate switches,
// or answer ARP for each other. So if any machine uses several, the first rank on each NIC is also
// greeted by the first rank of the next machine.
struct Greetings {
  // `nics` has a hash of each rank's NIC.
  static Greetings of(const Placement& placement, std::span<const std::uint32_t> nics);

  std::vector<int> to;
  std::vector<int> from;
  bool has_several_rails = false;  // the same on all ranks
};

}  // namespace copse::p2p
