#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "base/immovable.hpp"
#include "p2p/alert.hpp"
#include "p2p/transfer.hpp"

namespace copse::p2p {

// Sends and receives whole tagged messages. The Endpoint does so over shared memory and libfabric,
// and a HostTransport over the MPI. Thread-safe. Once a call has thrown, the transport has failed.
class Transport : Immovable {
 public:
  virtual ~Transport() = default;

  // A send is done when its data has left and the receiver needs nothing more from this rank.
  virtual void send(Transfer& transfer) = 0;
  virtual void receive(Transfer& transfer) = 0;

  // True if anything moved. Returns at once if another thread is polling.
  virtual bool poll() = 0;

  // Gives up the transfers that are under way, and touches none of them again.
  virtual void abandon(const Error& cause) = 0;

  // A peer whose message with this internal tag waits to be received.
  virtual std::optional<int> find_sender(Tag tag) = 0;

  // Throws if a message of this collective call waits with another signature. Ranks that disagree
  // may run different algorithms, whose messages never meet. The cost is linear in the number of
  // unexpected messages.
  virtual void require_same_call(Tag tag, std::uint32_t signature) = 0;

 protected:
  static void mark_pending(Transfer& transfer) {
    transfer.done_.store(false, std::memory_order_relaxed);
  }
  // The owner may reuse the transfer as soon as it is done.
  static void complete(Transfer& transfer) {
    transfer.listener != nullptr ? transfer.listener->on_completion(transfer)
                                 : transfer.mark_done();
  }

  // Throws unless a collective's message of this length and signature suits the receive.
  static void require_fit(const Transfer& receive, int rank, std::size_t bytes,
                          std::uint32_t signature);
  [[noreturn]] static void fail_on_lengths(int sender, std::size_t sent, int receiver,
                                           std::size_t wanted);
  [[noreturn]] static void fail_on_signatures(int peer, int rank);
};

// The messages of the runtime that hosts copse, as the transport between nodes. It serves
// collective and internal tags, and has no user tags.
class HostTransport : public Transport {
 public:
  // The host is given a longer message piece by piece, each in a poll. That bounds the memory for
  // one with gaps.
  static constexpr std::size_t piece_bytes = 8 * mib;

  // Whether copse's own threads may move messages. If not, theirs wait for a poll of the program's.
  virtual bool moves_in_background() const = 0;
  // copse's own threads do not use the host once this has returned.
  virtual void leave_background() = 0;
  // The libfabric provider whose usual latency and bandwidth are nearest to the host's.
  virtual std::string_view similar_provider() const = 0;

  // Alerts can be sent and taken even after the transport has failed. Any other call may
  // receive one.
  virtual void send_alert(int rank, const Alert& alert) = 0;
  virtual std::optional<Alert> take_alert() = 0;

  // Whether all that has been sent has also left. Only a thread of the program's may call this or
  // close().
  virtual bool is_flushed() = 0;
  // The last use of the host.
  virtual void close() noexcept = 0;
};

}  // namespace copse::p2p
