#pragma once

#include <chrono>
#include <cstdint>

#include "p2p/bootstrap.hpp"
#include "p2p/driver.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p::ofi {

// Whether all the NICs that the job has taken can be reached. Two NICs of a machine may be in one
// subnet and yet on separate switches, or answer ARP for each other, and a provider then retries
// for ever. So the first rank on each NIC is sent a frame by the first rank of the next machine.
//
// Collective, with one answer for all ranks. `nic` is this rank's, and `driver` must be unused.
// Nothing is sent if each machine uses only one NIC.
bool are_rails_joined(const Bootstrap& bootstrap, const Placement& placement, Driver& driver,
                      std::uint64_t nic, std::chrono::seconds patience);

}  // namespace copse::p2p::ofi
