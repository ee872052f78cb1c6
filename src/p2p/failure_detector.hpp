#pragma once

#include <array>
#include <functional>
#include <optional>
#include <thread>
#include <utility>

#include "base/immovable.hpp"
#include "base/posix.hpp"
#include "p2p/alert.hpp"
#include "p2p/keepalive.hpp"
#include "p2p/node_memory.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

// Learns from the kernels when a rank has ended or has been cut off. A heartbeat could not tell a
// dead rank from one that a debugger has stopped.
//
// The ranks form a ring, node after node, of pipes within a node and of TCP between nodes. A thread
// sleeps on this rank's two connections. Whoever finds one broken sends an alert round the ring.
// Other alerts go the same way.
class FailureDetector : Immovable {
 public:
  // Both functions run on the detector's thread.
  struct Listener {
    std::function<void(const Error& cause)> on_loss;  // at most once
    std::function<bool(const Alert&)> on_revocation;  // false if it was known already
  };

  // This rank's part in a ring that spans nodes.
  struct Sockets {
    Descriptor listener;        // for the previous rank
    keepalive::Address next{};  // where the next one listens
  };

  // The previous rank and the next.
  static std::array<int, 2> ring_neighbors(const Placement& placement, bool spans_nodes);

  // Makes this rank's pipes, and writes their descriptors to its shared memory. Call it before the
  // start-up allgather, after which the neighbours read them.
  explicit FailureDetector(NodeMemory::Header& own);
  // Without a goodbye, the others take this rank for lost.
  ~FailureDetector();

  // Connects this rank to its two neighbours, which must call this at about the same time. Without
  // `sockets`, each node has a ring of its own.
  void connect(const Placement& placement, const NodeMemory& memory, const Settings& settings,
               const std::optional<Sockets>& sockets);
  // Starts the thread. All ranks must have connected.
  void start(Listener listener);

  // Sends an alert both ways round the ring. Thread-safe.
  void send_alert(const Alert& alert) const;
  void say_goodbye();

 private:
  struct Connection {
    int peer = 0;
    Alert::HostName host{};
    bool is_local = false;
    Descriptor out{};  // a pipe, or the socket
    Descriptor in{};   // the peer's pipe

    const Descriptor& source() const { return is_local ? in : out; }
  };

  class ForkHandlers;

  // These four run on the detector's thread.
  void watch(const std::stop_token& stop);
  // The flag is true if the alert is this rank's own, because the connection has broken.
  std::pair<Alert, bool> read_alert(const Connection& connection) const;
  void report_loss(const Alert& alert, bool is_neighbor) const;
  Error explain_loss(const Alert& alert) const;

  void stop();

  int rank_ = 0;
  int ranks_ = 0;
  std::chrono::seconds silence_limit_{};
  Listener listener_;
  std::array<Connection, 2> connections_;  // to the previous rank, and to the next
  Descriptor wakeup_;                      // wakes the thread
  std::jthread thread_;
};

}  // namespace copse::p2p
