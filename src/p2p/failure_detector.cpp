#include "p2p/failure_detector.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>
#include <tuple>

#include "base/log.hpp"
#include "base/thread.hpp"
#include "copse/ring.hpp"
#include "p2p/keepalive.hpp"

namespace copse::p2p {
namespace {

// How long a loss goes unreported. Calls that need nothing more of the lost rank may still end
// well, and a launcher that is ending the job gets to do so without a message from every rank.
constexpr std::chrono::milliseconds loss_report_delay(500);

Descriptor reading_end(int rank, const node::FileOwner& owner, int descriptor) try {
  return owner.open(descriptor, O_RDONLY | O_NONBLOCK);
} catch (const Error& cause) {
  fail(Fault::resource, "cannot open a pipe of rank {}: {}", rank, cause.what());
}

// The descriptor is open for reading too, so a write raises no SIGPIPE when the peer has gone.
Descriptor writing_end_of_new_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  return open_path(writing.path(), O_RDWR | O_NONBLOCK);
}

Alert::HostName own_host_name() {
  Alert::HostName name{};
  host_name().copy(name.data(), name.size() - 1);
  return name;
}

}  // namespace

// A forked child closes the connections, or it would hide its parent's end.
class FailureDetector::ForkHandlers {
 public:
  static void add(FailureDetector& detector) {
    [[maybe_unused]] static const int once =
        pthread_atfork([] { state().mutex.lock(); }, [] { state().mutex.unlock(); }, in_child);
    const std::scoped_lock lock(state().mutex);
    state().all.insert(&detector);
  }

  static void remove(FailureDetector& detector) {
    const std::scoped_lock lock(state().mutex);
    state().all.erase(&detector);
  }

 private:
  struct State {
    std::mutex mutex;
    std::set<FailureDetector*> all;
  };

  // Never destroyed, since an exit handler may fork.
  static State& state() {
    static State& only = *new State;
    return only;
  }

  static void in_child() {
    for (FailureDetector* const detector : state().all) {
      for (Connection& connection : detector->connections_) connection.out = Descriptor();
    }
    state().mutex.unlock();
  }
};

std::array<int, 2> FailureDetector::ring_neighbors(const Placement& placement, bool spans_nodes) {
  const std::span<const int> order =
      spans_nodes ? placement.nodes()->by_node() : placement.local_ranks();
  const Ring ring{static_cast<int>(order.size()),
                  static_cast<int>(std::ranges::find(order, placement.rank()) - order.begin())};
  return {order[ring.previous()], order[ring.next()]};
}

FailureDetector::FailureDetector(NodeMemory::Header& own) : wakeup_(eventfd(0, EFD_CLOEXEC)) {
  own.pipes = {-1, -1};
  if (!wakeup_.is_open()) fail_with_errno("cannot make an eventfd");
  for (std::size_t side = 0; side < connections_.size(); ++side) {
    connections_[side].out = writing_end_of_new_pipe();
    own.pipes[side] = connections_[side].out.number();
  }
}

// The sockets come first, since the other nodes would wait for them until their deadline.
void FailureDetector::connect(const Placement& placement, const NodeMemory& memory,
                              const Settings& settings, const std::optional<Sockets>& sockets) {
  rank_ = placement.rank();
  ranks_ = placement.ranks();
  silence_limit_ = settings.link_limit;
  const std::array peers = ring_neighbors(placement, sockets.has_value());
  const std::uint64_t key = mix(placement.job_key(), digest("failure detector"));
  if (sockets && !placement.is_local(peers[1]))
    connections_[1].out = keepalive::connect_to(sockets->next, key, settings.connect_limit);
  if (sockets && !placement.is_local(peers[0]))
    connections_[0].out = keepalive::accept_from(sockets->listener, key, settings.connect_limit);

  for (std::size_t side = 0; side < connections_.size(); ++side) {
    Connection& connection = connections_[side];
    const int peer = connection.peer = peers[side];
    connection.is_local = placement.is_local(peer);
    if (connection.is_local) {
      connection.in = reading_end(peer, placement.info_of(peer).process,
                                  memory.header_of(peer).pipes[1 - side]);
    } else if (silence_limit_.count() > 0) {
      keepalive::limit_silence(connection.out, silence_limit_);
    }
  }
  send_alert({.kind = Alert::Kind::hello, .rank = rank_, .host = own_host_name()});
}

void FailureDetector::start(Listener listener) {
  listener_ = std::move(listener);
  ForkHandlers::add(*this);
  try {
    thread_ = start_thread("copse-detector", [this](const std::stop_token& stop) { watch(stop); });
  } catch (const std::system_error& error) {
    notice(
        fmt::format("rank {} will not notice if another dies: no thread: {}", rank_, error.what()));
  }
}

FailureDetector::~FailureDetector() {
  stop();
  ForkHandlers::remove(*this);
}

void FailureDetector::say_goodbye() {
  stop();
  send_alert({.kind = Alert::Kind::goodbye});
}

void FailureDetector::stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  eventfd_write(wakeup_.number(), 1);
  thread_.join();
}

void FailureDetector::watch(const std::stop_token& stop) {
  std::array<pollfd, 3> watched{{{connections_[0].source().number(), POLLIN, 0},
                                 {connections_[1].source().number(), POLLIN, 0},
                                 {wakeup_.number(), POLLIN, 0}}};
  while (!stop.stop_requested()) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    for (std::size_t side = 0; side < connections_.size(); ++side) {
      if (watched[side].revents == 0) continue;
      const auto [alert, is_neighbor] = read_alert(connections_[side]);
      switch (alert.kind) {
        case Alert::Kind::hello: connections_[side].host = alert.host; break;
        case Alert::Kind::goodbye: watched[side].fd = -1; break;
        case Alert::Kind::revoked:
          if (listener_.on_revocation(alert)) send_alert(alert);
          break;
        default: return report_loss(alert, is_neighbor);
      }
    }
  }
}

// An alert is far shorter than what a pipe or a TCP segment passes whole.
std::pair<Alert, bool> FailureDetector::read_alert(const Connection& connection) const {
  Alert alert;
  const ssize_t bytes = read(connection.source().number(), &alert, sizeof alert);
  if (bytes == sizeof alert && alert.kind <= Alert::Kind::revoked && alert.rank >= 0 &&
      alert.rank < ranks_) {
    alert.host.back() = alert.cause.back() = '\0';
    return {alert, false};
  }
  const bool is_silent = bytes < 0 && errno != ECONNRESET;
  return {{.kind = is_silent ? Alert::Kind::silent : Alert::Kind::ended,
           .rank = connection.peer,
           .host = connection.host},
          true};
}

void FailureDetector::send_alert(const Alert& alert) const {
  for (const Connection& connection : connections_) {
    const int out = connection.out.number();
    std::ignore = connection.is_local ? write(out, &alert, sizeof alert)
                                      : send(out, &alert, sizeof alert, MSG_NOSIGNAL);
  }
}

// The ranks next to the lost one also print the loss, in case the job waits in its MPI and never
// calls copse again.
void FailureDetector::report_loss(const Alert& alert, bool is_neighbor) const {
  send_alert(alert);
  pollfd wakeup{wakeup_.number(), POLLIN, 0};
  if (poll(&wakeup, 1, loss_report_delay.count()) > 0) return;
  const Error cause = explain_loss(alert);
  if (is_neighbor) notice(cause.what());
  listener_.on_loss(cause);
}

Error FailureDetector::explain_loss(const Alert& alert) const {
  if (alert.kind == Alert::Kind::failed) return alert.error();
  const std::string fate = alert.kind == Alert::Kind::ended
                               ? "has died, or has ended without finishing"
                               : fmt::format(
                                     "has not answered for {} s (COPSE_LINK_SECONDS): its node is "
                                     "down, or a link is cut",
                                     silence_limit_.count());
  return {Fault::transport, fmt::format("rank {} on {} {}", alert.rank, alert.host.data(), fate)};
}

}  // namespace copse::p2p
