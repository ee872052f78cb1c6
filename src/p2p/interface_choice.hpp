#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "p2p/placement.hpp"

namespace copse::p2p {

// One address of one NIC.
struct Interface {
  std::uint64_t subnet = 0;   // a digest
  std::uint64_t address = 0;  // a digest; 0 where the provider has no addresses before it starts
  std::uint64_t nic = 0;      // a digest of its name
  std::uint32_t megabits_per_second = 0;  // 0: unknown
  std::uint16_t distance = 0;             // from the rank's cores
  bool is_loopback = false;
};

// What a rank could use, in the provider's order.
struct Interfaces {
  std::array<Interface, 16> entries{};
  std::size_t count = 0;

  std::span<const Interface> all() const { return {entries.data(), count}; }
};

// Whether the ranks of a machine may use several NICs.
enum class Rails : std::uint8_t { one, several };

// The position of the interface that this rank should use, given what every rank has.
//
// A job on one machine uses loopback. Otherwise an address that several machines have is a
// container bridge and leads nowhere. Of the subnets that all ranks have, the job takes the
// fastest, and all ranks stay in it, because nothing says that two subnets are joined. Within it
// a rank takes its fastest NICs, of those the nearest, and of those the one that the fewest earlier
// ranks of its machine have taken. With no common subnet, it takes its fastest NIC.
std::optional<std::size_t> choose_interface(std::span<const Interfaces> offers,
                                            const Placement& placement, Rails rails = Rails::one);

}  // namespace copse::p2p
