#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/settings.hpp"
#include "base/waiting.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/endpoint.hpp"
#include "p2p/failure_detector.hpp"
#include "p2p/greetings.hpp"
#include "p2p/node_memory.hpp"
#include "p2p/placement.hpp"
#include "p2p/revocations.hpp"

namespace copse::p2p {

// A rank's connections to the whole job. It gives each transfer to the transport that reaches its
// peer: shared memory within the node, and libfabric or the host's between nodes. If one transport
// fails, all do. Thread-safe once it is connected.
class Router : Immovable {
 public:
  // Before the ranks exchange their ProcessInfo, which it completes. `area_bytes` of each rank's
  // shared memory are for the layers above. It keeps any error for connect().
  Router(std::size_t area_bytes, ProcessInfo& own);

  // Collective over the job: it succeeds or throws on all ranks. That takes one collective of the
  // bootstrap's, and two more for libfabric. `placement` outlives the router. If the job has
  // several nodes and no `host`, it opens libfabric.
  void connect(const Bootstrap& bootstrap, std::span<const ProcessInfo> all,
               const Placement& placement, const Settings& settings,
               std::unique_ptr<HostTransport> host = nullptr);

  // As a Transport's.
  void send(Transfer& transfer) {
    goes_by_host(transfer.peer) ? give_to_host(&Transport::send, transfer)
                                : endpoint_->send(transfer);
  }
  void receive(Transfer& transfer) {
    goes_by_host(transfer.peer) ? give_to_host(&Transport::receive, transfer)
                                : endpoint_->receive(transfer);
  }
  bool poll() { return host_ ? poll_with_host() : endpoint_->poll(); }
  void abandon(const Error& cause);
  std::optional<int> find_sender(Tag tag);
  void require_same_call(Tag tag, std::uint32_t signature);

  void throw_if_failed() const { endpoint_->throw_if_failed(); }
  void throw_if_rank_is_lost() const { endpoint_->throw_if_rank_is_lost(); }

  // For user tags. It reaches all ranks unless there is a host transport.
  Endpoint& endpoint() { return *endpoint_; }
  // Null unless it is what connects the nodes.
  const HostTransport* host() const { return host_.get(); }
  bool goes_by_host(int rank) const { return host_ && !placement_->is_local(rank); }
  // Whether messages between nodes move while the program is outside copse.
  bool moves_in_background() const { return !host_ || host_->moves_in_background(); }

  // Of libfabric. Both are empty if it is not in use.
  const std::string& provider() const { return provider_; }
  const std::string& interface() const { return interface_; }

  const NodeMemory& memory() const { return *memory_; }
  // Each is rung when something arrives for its rank, which is a local one.
  Doorbell& doorbell() const { return memory_->own_header().inbox.doorbell(); }
  Doorbell& doorbell_of(int rank) const { return memory_->header_of(rank).inbox.doorbell(); }

  // Tells the communicator's `members`. If the transports have failed too, no collective can count
  // on this rank any more, and all ranks take it for lost.
  void revoke(const Revocation& revocation, std::span<const int> members);
  void throw_if_revoked(std::uint64_t context, std::uint64_t call) const {
    revocations_.throw_if_revoked(context, call);
  }

  // Collective, and the last use of the router. A network may lose what is in flight when it
  // closes, so all ranks meet first. Afterwards no rank takes this one for lost.
  void close(const Bootstrap& bootstrap);

 private:
  // In router_connect.cpp.
  bool try_connect(const Bootstrap& bootstrap, const Settings& settings, Rails rails);
  void greet(const Greetings& greetings, const Settings& settings);

  void give_to_host(void (Transport::*post)(Transfer&), Transfer& transfer);
  bool poll_with_host();
  void poll_quietly();
  void spread(const Alert& alert, std::span<const int> ranks);
  bool hear_of_revocation(const Alert& alert);
  void lose_rank(const Error& cause);

  std::unique_ptr<NodeMemory> memory_;
  std::optional<Error> memory_error_;
  std::optional<Error> detector_error_;
  const Placement* placement_ = nullptr;
  std::unique_ptr<Endpoint> endpoint_;  // it also holds the failure of either transport
  std::unique_ptr<HostTransport> host_;
  std::string provider_;
  std::string interface_;
  Revocations revocations_;
  std::atomic<bool> has_told_of_failure_{false};  // orders nothing
  std::unique_ptr<FailureDetector> detector_;     // null if it could not be made
};

}  // namespace copse::p2p
