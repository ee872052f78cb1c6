// TCP connections that carry next to nothing. The kernels probe them, so they break when a machine
// or a link fails, but not when a process is merely stopped.
#pragma once

#include <sys/socket.h>

#include <array>
#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include "base/posix.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/ip_addresses.hpp"

namespace copse::p2p::keepalive {

// Where a rank listens, in few bytes.
struct Address {
  std::array<std::byte, 16> ip{};
  std::uint16_t port = 0;  // in network order
  std::uint8_t family = AF_UNSPEC;
  std::uint8_t padding = 0;
};

std::vector<Interface> as_interfaces(std::span<const IpAddress> addresses);

// Picks from `own` an address on the named interface or, if that has none, on an interface that
// leads to the other nodes.
Address choose_address(std::span<const IpAddress> own, const Subnets& common,
                       const Placement& placement, std::string_view interface);

// Listens on a port that the kernel chooses, and writes that port to `address`.
Descriptor listen_on(Address& address);

// The two ends of a connection. A peer that does not send the key is turned away. Neither function
// waits longer than `timeout`, and their sockets never block.
Descriptor connect_to(const Address& address, std::uint64_t key, std::chrono::seconds timeout);
Descriptor accept_from(const Descriptor& listener, std::uint64_t key, std::chrono::seconds timeout);

// Makes the connection break once the other machine has been silent for `limit`.
void limit_silence(const Descriptor& connection, std::chrono::seconds limit);

}  // namespace copse::p2p::keepalive
