#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <vector>

namespace copse::p2p {

struct IpAddress {
  std::string interface;
  sockaddr_storage socket{};
  std::uint64_t host = 0;    // a digest
  std::uint64_t subnet = 0;  // a digest
  bool is_loopback = false;
};

// The addresses of this machine's interfaces that are up, in the kernel's order. Link-local IPv6
// addresses are left out, because they mean nothing to another machine without a scope.
std::vector<IpAddress> ip_addresses();

// These two functions take an IPv4 or IPv6 address. The digest ignores the port.
socklen_t length_of(const sockaddr& address);
std::uint64_t host_digest(const sockaddr& address);

}  // namespace copse::p2p
