#pragma once

#include <deque>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/first_error.hpp"
#include "base/free_lists.hpp"
#include "base/spin_lock.hpp"
#include "copse/nodes.hpp"
#include "p2p/backlog.hpp"
#include "p2p/driver.hpp"
#include "p2p/match_table.hpp"
#include "p2p/pace.hpp"
#include "p2p/transport.hpp"

namespace copse::p2p {

// Tagged messages between the ranks of a job, over any mix of drivers. Thread-safe.
//
// A short message goes at once if the sender has credit, which bounds what a receiver must buffer.
// Any other message is offered, and stays with its sender until the receiver grants it, piece by
// piece. Offers and grants need no credit, so a late peer can hold up only its own messages.
//
// After any error the endpoint has failed for good: it touches no transfer again, and every call
// that would move one throws that first error.
// NOLINTNEXTLINE(misc-multiple-inheritance): both bases are interfaces
class Endpoint final : public Transport, Driver::Listener {
 public:
  // `network` carries messages for the ranks of other nodes, and is null if there will be none.
  Endpoint(int rank, std::shared_ptr<const Nodes> nodes, std::unique_ptr<Driver> local,
           std::unique_ptr<Driver> network = nullptr);

  void send(Transfer& transfer) override;
  void receive(Transfer& transfer) override;
  bool poll() override;
  void abandon(const Error& cause) override;
  std::optional<int> find_sender(Tag tag) override;
  void require_same_call(Tag tag, std::uint32_t signature) override;

  void throw_if_failed() const { failure_.throw_if_any(); }
  bool has_failed() const { return failure_.is_set(); }

  // A rank is gone. That also ends the calls that need no endpoint, once they have to wait.
  void lose_rank(const Error& cause) {
    abandon(cause);
    loss_.keep(cause);
  }
  bool has_lost_rank() const { return loss_.is_set(); }
  void throw_if_rank_is_lost() const { loss_.throw_if_any(); }

  // What a peer may make this rank buffer.
  static constexpr std::size_t credit_bytes = 128 * kib;

  // The rest is for transfers with user tags.

  // Each does all of an ordinary send or receive, if that takes no waiting, and otherwise nothing.
  bool send_at_once(int peer, Tag tag, std::span<const std::byte> data);
  std::optional<Header> receive_at_once(const MatchSpec& spec, std::span<std::byte> room);

  // Of the message that a receive would get.
  std::optional<Header> probe(const MatchSpec& spec);

  // True if the receive had no message yet. It is then done.
  bool cancel(Transfer& receive);
  // Cancels all receives and sends that wait for each other, and drops the messages that wait.
  void cancel_all();

  // Makes `callback` events once the transfer is done or the endpoint has failed.
  void follow(Transfer& transfer, Callback callback);

  // News is also a failure, a message for a service, and whatever a caller announces.
  bool has_events() const { return has_events_.load(std::memory_order_relaxed); }
  void post_event() { has_events_.store(true, std::memory_order_relaxed); }
  // Appends the callbacks that are due, in order.
  void take_completions(std::vector<Callback>& callbacks);

  struct Counters {
    std::uint64_t packets_sent = 0;
    std::uint64_t packets_received = 0;
    std::uint64_t unfinished = 0;  // events, and the transfers that wait for no call of a program's
    std::uint64_t frames_sent = 0;  // with any tags
  };
  Counters counters();

 private:
  // Credit is counted in these, and one more per message pays for the bookkeeping.
  static constexpr std::size_t credit_unit_bytes = 128;
  static constexpr int initial_credit_units = credit_bytes / credit_unit_bytes;
  // Nothing overtakes what a driver has been given, so it gets users' data in short pieces, and a
  // few at a time. A piece weighs at least as much as a frame.
  static constexpr std::size_t user_piece_bytes = 1 * mib;
  static constexpr std::size_t flying_bytes_limit = 2 * user_piece_bytes;
  static constexpr std::size_t least_piece_weight = 16 * kib;

  struct Link {
    std::unique_ptr<Driver> driver;
    Driver::Limits limits;
    std::size_t early_grants = 0;
    // Offered receives that wait for room in the driver, by priority.
    std::multimap<std::uint8_t, Transfer*, std::greater<>> starved{};
  };

  struct Peer {
    Link* link;
    int credit_units = initial_credit_units;
    int owed_units = 0;
    std::size_t flying_bytes = 0;  // of users' pieces
    Pace pace{};
  };

  struct Arrival {
    Header header;
    std::pmr::vector<std::byte> payload;
  };

  struct Granted {
    Transfer* send;
    std::uint32_t ticket;
  };

  // The caller holds the mutex.
  auto guarded(auto action) {
    throw_if_failed();
    try {
      return action();
    } catch (...) {
      fail_for_good(Error::current());
      throw Error::current();
    }
  }
  void fail_for_good(const Error& cause);
  Peer& peer_of(int rank) {
    return nodes_->node_of(rank) == node_ ? local_peers_[nodes_->place_of(rank)]
                                          : remote_peer(rank);
  }
  Peer& remote_peer(int rank);
  static int cost_units(std::size_t bytes);
  static bool is_eager(const Peer& peer, std::size_t bytes);
  void begin(Transfer& transfer);
  void settle(Transfer& transfer);
  void withdraw(Transfer& transfer);
  Piece next_piece(Transfer& transfer);

  [[gnu::noinline]] void emit(int peer, Header header, Transfer* owner);
  std::size_t send_frame(int peer, std::span<const Outgoing> packets);
  bool is_backlogged(int peer) const { return !backlogs_.empty() && backlogs_.contains(peer); }
  bool flush_backlogs();

  MatchTable<Transfer*>& offers(Tag tag) { return tag.is_users() ? users_offers_ : other_offers_; }
  void await_grant(Transfer& send);
  void use_grant(Transfer& send, const Header& grant);
  void launch_pieces(int peer);

  [[gnu::noinline]] void receive_exactly(Transfer& transfer);
  [[gnu::noinline]] bool accept_waiting(Transfer& receive);
  Header first_header(std::span<const std::byte> frame) const;
  void note_arrival(const Header& header);
  [[gnu::noinline]] void keep_pace(const Header& last);
  [[gnu::noinline]] void on_grant(const Header& grant);
  void on_message(const Header& header, std::span<const std::byte> payload);
  [[gnu::noinline]] void keep(const Header& header, std::span<const std::byte> payload);
  void accept(Transfer& receive, const Header& header, std::span<const std::byte> payload);
  void return_credit(int peer, std::size_t bytes);
  bool try_grant(Transfer& receive);
  [[gnu::noinline]] void grant(Transfer& receive);

  [[gnu::flatten]] bool on_frame(std::span<const std::byte> frame) override;
  void on_packet_sent(Transfer& owner) override;
  void on_piece_sent(const Piece& piece) override;
  void on_piece_received(const Piece& piece) override;

  int rank_;
  std::shared_ptr<const Nodes> nodes_;
  int node_;
  FirstError failure_;
  FirstError loss_;
  std::atomic<bool> has_events_{false};  // only a hint that spares the lock
  SpinLock mutex_;                       // guards the setting of the failure, and all that follows
  std::deque<Link> links_;
  std::vector<Peer> local_peers_;               // by place in the node
  std::unordered_map<int, Peer> remote_peers_;  // from their first message on
  std::uint32_t last_serial_ = about_to_wrap;
  Counters counters_;  // here, `unfinished` counts all users' transfers that are not done

  FreeLists memory_;
  std::pmr::unordered_map<int, Backlog> backlogs_{&memory_};  // never empty ones
  MatchTable<Transfer*> posted_{&memory_};
  MatchTable<Arrival> unexpected_{&memory_};
  WaitingReceives<Transfer*> users_receives_{&memory_};
  WaitingMessages<Arrival> users_messages_{&memory_};
  MatchTable<Transfer*> users_offers_{&memory_};
  MatchTable<Transfer*> other_offers_{&memory_};
  MatchTable<Header> unused_grants_{&memory_};
  // Users' pieces that wait their turn, by peer and then by negated priority.
  std::pmr::multimap<std::pair<int, int>, Granted> granted_{&memory_};
  std::pmr::list<Callback> awaited_callbacks_{&memory_};
  std::pmr::list<Callback> due_callbacks_{&memory_};
};

}  // namespace copse::p2p
