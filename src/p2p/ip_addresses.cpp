#include "p2p/ip_addresses.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>

#include "copse/arithmetic.hpp"

namespace copse::p2p {
namespace {

std::string host_bytes(const sockaddr& address) {
  const auto bytes_of = [](const auto& host) {
    return std::string(reinterpret_cast<const char*>(&host), sizeof host);
  };
  return address.sa_family == AF_INET
             ? bytes_of(reinterpret_cast<const sockaddr_in&>(address).sin_addr)
             : bytes_of(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
}

bool is_usable(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || entry.ifa_netmask == nullptr || (entry.ifa_flags & IFF_UP) == 0)
    return false;
  return entry.ifa_addr->sa_family == AF_INET ||
         (entry.ifa_addr->sa_family == AF_INET6 &&
          !IN6_IS_ADDR_LINKLOCAL(
              &reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr)->sin6_addr));
}

IpAddress ip_address_of(const ifaddrs& entry) {
  const std::string host = host_bytes(*entry.ifa_addr);
  std::string subnet = host_bytes(*entry.ifa_netmask);
  std::ranges::transform(subnet, host, subnet.begin(), std::bit_and());
  IpAddress address{.interface = entry.ifa_name,
                    .host = digest(host),
                    .subnet = digest(subnet),
                    .is_loopback = (entry.ifa_flags & IFF_LOOPBACK) != 0};
  std::memcpy(&address.socket, entry.ifa_addr, length_of(*entry.ifa_addr));
  return address;
}

}  // namespace

std::vector<IpAddress> ip_addresses() {
  ifaddrs* first = nullptr;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> all(
      getifaddrs(&first) == 0 ? first : nullptr, freeifaddrs);
  std::vector<IpAddress> addresses;
  for (const ifaddrs* entry = all.get(); entry != nullptr; entry = entry->ifa_next) {
    if (is_usable(*entry)) addresses.push_back(ip_address_of(*entry));
  }
  return addresses;
}

socklen_t length_of(const sockaddr& address) {
  return address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

std::uint64_t host_digest(const sockaddr& address) { return digest(host_bytes(address)); }

}  // namespace copse::p2p
