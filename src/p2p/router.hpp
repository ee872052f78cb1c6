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
  // Creates this rank's shared memory and writes its descriptor to `own`, so it must run before the
  // ranks exchange their ProcessInfo. An error is kept for connect() to report.
  explicit Router(ProcessInfo& own);

  // Collective over the job: it succeeds or throws on all ranks. That takes one collective of the
  // bootstrap's, and two more for libfabric. `placement` outlives the router. If the job has
  // several nodes and no `host`, it opens libfabric.
  void connect(const Bootstrap& bootstrap, std::span<const ProcessInfo> all,
               const Placement& placement, const Settings& settings,
               std::unique_ptr<HostTransport> host = nullptr);

  // The operations of a Transport, each passed to the transport that reaches the peer.
  void send(Transfer& transfer) {
    goes_by_host(transfer.peer) ? give_to_host(&Transport::send, transfer)
                                : endpoint_->send(transfer);
  }
  void receive(Transfer& transfer) {
    goes_by_host(transfer.peer) ? give_to_host(&Transport::receive, transfer)
                                : endpoint_->receive(transfer);
  }
  // Within the node, a message of a collective may need no Transfer. See Endpoint.
  bool send_at_once(int peer, Tag tag, std::uint32_t signature, const datav::View& data) {
    return is_local(peer) && endpoint_->send_at_once(peer, tag, data, signature);
  }
  bool receive_at_once(int peer, Tag tag, std::uint32_t signature, const datav::View& data) {
    return is_local(peer) && endpoint_->receive_at_once(peer, tag, data, signature);
  }
  bool poll() { return host_ ? poll_with_host() : endpoint_->poll(); }
  void abandon(const Error& cause);
  std::optional<int> find_sender(Tag tag);
  void require_same_call(Tag tag, std::uint32_t signature);

  void throw_if_failed() const { endpoint_->throw_if_failed(); }
  void throw_if_rank_is_lost() const { endpoint_->throw_if_rank_is_lost(); }

  // Transfers with user tags go straight to the endpoint, which reaches all ranks unless there is a
  // host transport.
  Endpoint& endpoint() { return *endpoint_; }
  // Null unless the host's transport connects the nodes.
  HostTransport* host() const { return host_.get(); }
  bool is_local(int rank) const { return placement_->is_local(rank); }
  bool goes_by_host(int rank) const { return host_ && !is_local(rank); }
  // Whether messages between nodes move while the program is outside copse.
  bool moves_in_background() const { return !host_ || host_->moves_in_background(); }

  // libfabric's provider and interface, or empty strings if libfabric is not in use.
  const std::string& provider() const { return provider_; }
  const std::string& interface() const { return interface_; }

  node::Directory& directory() const { return memory_->directory(); }
  // Whether a copy through the kernel beats two through shared memory. All ranks agree.
  bool kernel_copy_pays() const { return memory_->kernel_copy_pays(); }
  // A rank's doorbell is rung when something arrives in its inbox. `rank` must be local.
  Doorbell& doorbell() const { return memory_->own_header().inbox.doorbell(); }
  Doorbell& doorbell_of(int rank) const { return memory_->header_of(rank).inbox.doorbell(); }

  // Records a revocation, and sends it to the communicator's `members`. If the transports have
  // failed too, no collective can count on this rank any more, and all ranks take it for lost.
  void revoke(const Revocation& revocation, std::span<const int> members);
  // Fails this rank's transports and collectives, and has all other ranks take it for lost.
  void withdraw(const Error& cause);
  bool is_revoked(std::uint64_t context) const { return revocations_.covers(context); }
  void throw_if_revoked(std::uint64_t context, std::uint64_t call) const {
    revocations_.throw_if_revoked(context, call);
  }

  // Collective, and the last use of the router. A network may lose what is in flight when it
  // closes, so all ranks meet first. Afterwards no rank takes this one for lost.
  void close(const Bootstrap& bootstrap);

 private:
  // In router_connect.cpp.
  bool try_connect(const Bootstrap& bootstrap, const Settings& settings, Rails rails);
  int vote_on_kernel_copy(const Settings& settings);
  void greet(const Greetings& greetings, const Settings& settings);

  void give_to_host(void (Transport::*post)(Transfer&), Transfer& transfer);
  bool poll_with_host();
  void poll_quietly();
  void broadcast_alert(const Alert& alert, std::span<const int> ranks);
  void report_failure(const Error& cause);
  bool record_revocation(const Alert& alert);
  void lose_rank(const Error& cause);

  std::unique_ptr<NodeMemory> memory_;
  std::optional<Error> memory_error_;
  std::optional<Error> detector_error_;
  const Placement* placement_ = nullptr;
  std::unique_ptr<Endpoint> endpoint_;  // also holds the failure of either transport
  std::unique_ptr<HostTransport> host_;
  std::string provider_;
  std::string interface_;
  Revocations revocations_;
  std::atomic<bool> has_sent_failure_alert_{false};  // orders nothing
  std::unique_ptr<FailureDetector> detector_;        // null if it could not be made
};

}  // namespace copse::p2p
