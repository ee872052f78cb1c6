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

// The subnets that all of some ranks have, in the lowest rank's order. An allreduce finds the
// job's.
struct Subnets {
  struct Entry {
    std::uint64_t subnet = 0;
    std::uint32_t lowest_address = 0;       // of the ranks' digests. 0: they have none
    std::int32_t machine = 0;               // the one with that address, or `several_machines`
    std::uint32_t megabits_per_second = 0;  // of the slowest rank's fastest NIC
    std::uint32_t padding = 0;

    // An address that several machines have is a container bridge's, and leads nowhere.
    bool is_bridge() const { return machine == several_machines; }
  };
  static constexpr int several_machines = -1;

  // The subnets of one rank. If the rank has too many, the slowest are left out.
  static Subnets of(std::span<const Interface> own, int machine);
  static Subnets combine(const Subnets& lower, const Subnets& higher);

  std::span<const Entry> all() const { return std::span(entries).first(count); }

  std::array<Entry, 8> entries{};
  std::size_t count = 0;
};

// Whether the ranks of a machine may use several NICs.
enum class Rails : std::uint8_t { one, several };

// The position in `own` of the interface that this rank should use. `common` is of the whole job.
//
// A job on one machine uses loopback. Otherwise it takes the fastest of the subnets that all ranks
// have, and all ranks stay in it, because nothing says that two subnets are joined. Within it a
// rank takes its fastest NICs, and of those the nearest, on which the ranks of a socket take turns.
// With no common subnet, it takes its fastest NIC.
std::optional<std::size_t> choose_interface(std::span<const Interface> own, const Subnets& common,
                                            const Placement& placement, Rails rails = Rails::one);

}  // namespace copse::p2p
