#include "p2p/keepalive.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/clock.hpp"

namespace copse::p2p::keepalive {
namespace {

// A rank of this job sends the key as soon as it has connected.
constexpr std::chrono::seconds key_timeout(2);

union SocketName {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

Address address_of(const SocketName& name) {
  Address address{.port = name.v4.sin_port,
                  .family = static_cast<std::uint8_t>(name.any.sa_family)};
  address.family == AF_INET
      ? std::memcpy(address.ip.data(), &name.v4.sin_addr, sizeof name.v4.sin_addr)
      : std::memcpy(address.ip.data(), &name.v6.sin6_addr, sizeof name.v6.sin6_addr);
  return address;
}

SocketName name_of(const Address& address) {
  SocketName name{.v6 = {.sin6_family = address.family, .sin6_port = address.port}};
  address.family == AF_INET
      ? std::memcpy(&name.v4.sin_addr, address.ip.data(), sizeof name.v4.sin_addr)
      : std::memcpy(&name.v6.sin6_addr, address.ip.data(), sizeof name.v6.sin6_addr);
  return name;
}

Descriptor open_socket(const Address& address) {
  Descriptor opened(socket(address.family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!opened.is_open()) fail_with_errno("cannot open a socket");
  return opened;
}

bool becomes_ready(const Descriptor& socket, short event, Clock::time_point deadline) {
  for (pollfd watched{socket.number(), event, 0}; Clock::now() < deadline;) {
    if (poll(&watched, 1, 100) > 0) return true;
  }
  return false;
}

}  // namespace

std::vector<Interface> as_interfaces(std::span<const IpAddress> addresses) {
  std::vector<Interface> interfaces;
  for (const IpAddress& entry : addresses)
    interfaces.push_back(
        {.subnet = entry.subnet, .address = entry.host, .is_loopback = entry.is_loopback});
  return interfaces;
}

Address choose_address(std::span<const IpAddress> own, const Subnets& common,
                       const Placement& placement, std::string_view interface) {
  std::vector<IpAddress> usable(own.begin(), own.end());
  const auto is_other = [&](const IpAddress& entry) { return entry.interface != interface; };
  const bool has_named = !std::ranges::all_of(usable, is_other);
  if (has_named) std::erase_if(usable, is_other);
  const auto choice = choose_interface(as_interfaces(usable), common, placement);
  if (!choice && !has_named) fail(Fault::transport, "no IP address leads to the other nodes");
  SocketName name{};
  std::memcpy(&name, &usable[choice.value_or(0)].socket, sizeof name);
  return address_of(name);
}

Descriptor listen_on(Address& address) {
  Descriptor listener = open_socket(address);
  SocketName name = name_of(address);
  socklen_t length = length_of(name.any);
  if (bind(listener.number(), &name.any, length) != 0 ||
      listen(listener.number(), SOMAXCONN) != 0 ||
      getsockname(listener.number(), &name.any, &length) != 0) {
    fail_with_errno("cannot listen for another node");
  }
  address = address_of(name);
  return listener;
}

// A refused connection shows up as an error of the send.
Descriptor connect_to(const Address& address, std::uint64_t key, std::chrono::seconds timeout) {
  Descriptor connection = open_socket(address);
  const SocketName name = name_of(address);
  if (connect(connection.number(), &name.any, length_of(name.any)) != 0 && errno != EINPROGRESS)
    fail_with_errno("cannot call the next node");
  if (!becomes_ready(connection, POLLOUT, Clock::now() + timeout))
    fail(Fault::transport, "the next node did not answer over TCP within {} s", timeout.count());
  if (send(connection.number(), &key, sizeof key, MSG_NOSIGNAL) < 0)
    fail_with_errno("cannot call the next node");
  return connection;
}

Descriptor accept_from(const Descriptor& listener, std::uint64_t key,
                       std::chrono::seconds timeout) {
  for (const Clock::time_point deadline = Clock::now() + timeout;
       becomes_ready(listener, POLLIN, deadline);) {
    Descriptor caller(accept4(listener.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!caller.is_open() && (errno == EMFILE || errno == ENFILE))
      fail_with_errno("cannot answer another node");
    std::uint64_t said = ~key;
    if (caller.is_open() && becomes_ready(caller, POLLIN, Clock::now() + key_timeout) &&
        recv(caller.number(), &said, sizeof said, 0) == sizeof said && said == key) {
      return caller;
    }
  }
  fail(Fault::transport, "the previous node did not call over TCP within {} s", timeout.count());
}

// A probe goes out after each second of silence, so an outage counts from at most a second before
// it began.
void limit_silence(const Descriptor& connection, std::chrono::seconds limit) {
  const auto set = [&](int level, int option, int value) {
    if (setsockopt(connection.number(), level, option, &value, sizeof value) != 0)
      fail_with_errno("cannot have a connection probed");
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 1);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(std::chrono::milliseconds(limit).count()));
}

}  // namespace copse::p2p::keepalive
