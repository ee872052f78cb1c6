#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "p2p/placement.hpp"

namespace copse::p2p {

struct Interface {
  std::uint64_t subnet = 0;   // a digest
  std::uint64_t address = 0;  // a digest; 0 where the provider has no addresses before it starts
  bool is_loopback = false;
};

// What a rank could use, in the provider's order.
struct Interfaces {
  std::array<Interface, 12> entries{};
  std::size_t count = 0;

  std::span<const Interface> all() const { return {entries.data(), count}; }
};

// The position of the interface that this rank should use, given what every rank has.
//
// A job on one machine uses loopback. Otherwise an address that several machines have is a
// container bridge and leads nowhere; of the rest, one in a subnet that all ranks have is best.
std::optional<std::size_t> choose_interface(std::span<const Interfaces> offers,
                                            const Placement& placement);

}  // namespace copse::p2p
