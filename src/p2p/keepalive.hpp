// TCP connections that carry next to nothing. The kernels probe them, so they break when a machine
// or a link fails, but not when a process is merely stopped.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <string_view>

#include "base/posix.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p::keepalive {

struct Address {
  sockaddr_storage socket{};
  std::uint64_t key = 0;  // a caller that does not say it is turned away
};

// Collective. This rank's address on the interface of that name or, if that has none, on one that
// leads to the other nodes.
Address choose_address(const Bootstrap& bootstrap, const Placement& placement,
                       std::string_view interface);

// Gives the address its port and its key.
Descriptor listen_on(Address& address);

// Neither waits longer than `patience`, and their sockets never block.
Descriptor call(const Address& address, std::chrono::seconds patience);
Descriptor answer(const Descriptor& listener, std::uint64_t key, std::chrono::seconds patience);

// The connection breaks once the other machine has been silent for so long.
void limit_silence(const Descriptor& connection, std::chrono::seconds limit);

}  // namespace copse::p2p::keepalive
