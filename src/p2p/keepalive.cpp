#include "p2p/keepalive.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "base/clock.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/ip_addresses.hpp"

namespace copse::p2p::keepalive {
namespace {

// A true caller has sent its key before it is answered.
constexpr std::chrono::seconds patience_for_key(2);

Descriptor open_socket(const Address& address) {
  Descriptor opened(
      socket(address.socket.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!opened.is_open()) fail_with_errno("cannot open a socket");
  return opened;
}

bool becomes_ready(const Descriptor& socket, short event, Clock::time_point deadline) {
  for (pollfd wish{socket.number(), event, 0}; Clock::now() < deadline;) {
    if (poll(&wish, 1, 100) > 0) return true;
  }
  return false;
}

}  // namespace

Address choose_address(const Bootstrap& bootstrap, const Placement& placement,
                       std::string_view interface) {
  std::vector<IpAddress> usable = ip_addresses();
  const auto is_named = [&](const IpAddress& entry) { return entry.interface == interface; };
  if (std::ranges::any_of(usable, is_named)) std::erase_if(usable, std::not_fn(is_named));
  Interfaces own;
  usable.resize(std::min(usable.size(), own.entries.size()));
  for (const IpAddress& entry : usable) {
    own.entries.at(own.count++) = {
        .subnet = entry.subnet, .address = entry.host, .is_loopback = entry.is_loopback};
  }
  const std::optional<std::size_t> choice = choose_interface(bootstrap.allgather(own), placement);

  Address address;
  bootstrap.together([&] {
    if (!choice) fail(Fault::transport, "no IP address leads to the other nodes");
    address.socket = usable[*choice].socket;
  });
  return address;
}

Descriptor listen_on(Address& address) {
  Descriptor listener = open_socket(address);
  auto* const name = reinterpret_cast<sockaddr*>(&address.socket);
  socklen_t length = length_of(*name);
  if (bind(listener.number(), name, length) != 0 || listen(listener.number(), SOMAXCONN) != 0 ||
      getsockname(listener.number(), name, &length) != 0) {
    fail_with_errno("cannot listen for another node");
  }
  address.key = random_word();
  return listener;
}

// If the connection has been refused, it is the sending that says so.
Descriptor call(const Address& address, std::chrono::seconds patience) {
  Descriptor connection = open_socket(address);
  const auto* const name = reinterpret_cast<const sockaddr*>(&address.socket);
  if (connect(connection.number(), name, length_of(*name)) != 0 && errno != EINPROGRESS)
    fail_with_errno("cannot call the next node");
  if (!becomes_ready(connection, POLLOUT, Clock::now() + patience))
    fail(Fault::transport, "the next node did not answer over TCP within {} s", patience.count());
  if (send(connection.number(), &address.key, sizeof address.key, MSG_NOSIGNAL) < 0)
    fail_with_errno("cannot call the next node");
  return connection;
}

Descriptor answer(const Descriptor& listener, std::uint64_t key, std::chrono::seconds patience) {
  for (const Clock::time_point deadline = Clock::now() + patience;
       becomes_ready(listener, POLLIN, deadline);) {
    Descriptor caller(accept4(listener.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!caller.is_open() && (errno == EMFILE || errno == ENFILE))
      fail_with_errno("cannot answer another node");
    std::uint64_t said = ~key;
    if (caller.is_open() && becomes_ready(caller, POLLIN, Clock::now() + patience_for_key) &&
        recv(caller.number(), &said, sizeof said, 0) == sizeof said && said == key) {
      return caller;
    }
  }
  fail(Fault::transport, "the previous node did not call over TCP within {} s", patience.count());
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
