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
#include "base/scratch.hpp"
#include "base/spin_lock.hpp"
#include "copse/nodes.hpp"
#include "p2p/backlog.hpp"
#include "p2p/driver.hpp"
#include "p2p/match_table.hpp"
#include "p2p/pace.hpp"
#include "p2p/transport.hpp"

namespace copse::p2p {

// A message whose tag has the service bit. It is handed over without matching, in the order of
// arrival.
struct ServiceMessage {
  // If it is not whole, the next receive for its source and tag gets it.
  bool is_whole() const { return header.kind == PacketKind::eager; }

  Header header;
  Scratch data;  // as long as the message, if that is whole
};

// What an endpoint has for its user, each in order.
struct Events {
  std::vector<Callback> callbacks;
  std::vector<ServiceMessage> messages;
};

// Tagged messages between the ranks of a job, over any mix of drivers. Thread-safe.
//
// A short message is sent eagerly if the sender has credit, which bounds what a receiver must
// buffer. Any other goes by rendezvous: the sender sends an RTS and keeps the data, and the
// receiver answers with a CTS for each piece. RTS and CTS need no credit, so a late peer can hold
// up only its own messages.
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
  bool poll() override { return poll_links(2); }
  // As poll(), but only for shared memory, which takes no system call.
  bool poll_node() { return poll_links(1); }
  void abandon(const Error& cause) override;
  std::optional<int> find_sender(Tag tag) override;
  void require_same_call(Tag tag, std::uint32_t signature) override;

  void throw_if_failed() const { failure_.throw_if_any(); }
  bool has_failed() const { return failure_.is_set(); }

  // Fails the endpoint because a rank is gone. Unlike abandon(), this also fails the shared-memory
  // collectives, which need no endpoint, as soon as they have to wait.
  void lose_rank(const Error& cause) {
    abandon(cause);
    loss_.keep(cause);
  }
  bool has_lost_rank() const { return loss_.is_set(); }
  void throw_if_rank_is_lost() const { loss_.throw_if_any(); }

  // The most unexpected eager data that one peer can make this rank buffer.
  static constexpr std::size_t credit_bytes = 256 * kib;

  // Fast paths that need no Transfer. Each completes a whole send or receive if that takes no
  // waiting, and otherwise does nothing. The second is for a collective's message that fills
  // `data`, and the third for one with a user tag.
  bool send_at_once(int peer, Tag tag, const datav::View& data, std::uint32_t signature = 0);
  bool receive_at_once(int peer, Tag tag, const datav::View& data, std::uint32_t signature);
  std::optional<Header> receive_at_once(const MatchSpec& spec, std::span<std::byte> room);

  // The functions below are for transfers with user tags.

  // As if this rank had sent itself an empty message, but ahead of those that it has sent.
  void deliver_signal(Tag tag);

  // The header of the message that a receive with this match spec would get.
  std::optional<Header> probe(const MatchSpec& spec);

  // Returns true, and completes the receive as cancelled, unless it has been matched already.
  bool cancel(Transfer& receive);
  // Cancels all unmatched receives and all sends that await a CTS, and drops the unexpected
  // messages.
  void cancel_all();

  // Queues `callback` for take_events() once the transfer is done or the endpoint has failed.
  void follow(Transfer& transfer, Callback callback);

  // Whether the endpoint's user has anything to attend to: a callback that is due, a failure, a
  // message for a service, or a call of post_event().
  bool has_events() const { return has_events_.load(std::memory_order_relaxed); }
  void post_event() { has_events_.store(true, std::memory_order_relaxed); }
  // `events` must be empty.
  void take_events(Events& events);

  struct Counters {
    std::uint64_t packets_sent = 0;
    std::uint64_t packets_received = 0;
    // Transfers that can finish without a further call by a program, plus one if has_events().
    std::uint64_t unfinished = 0;
    std::uint64_t frames_sent = 0;  // with any tags
  };
  Counters counters();

 private:
  // The unit of credit. Each message costs one unit more than its data, for the bookkeeping.
  static constexpr std::size_t credit_unit_bytes = 128;
  static constexpr int initial_credit_units = credit_bytes / credit_unit_bytes;
  // No priority can overtake what a driver has been given, so the driver gets users' data in short
  // pieces, and a few at a time. Against that limit, a piece counts as at least a frame.
  static constexpr std::size_t user_piece_bytes = 1 * mib;
  static constexpr std::size_t in_flight_bytes_limit = 2 * user_piece_bytes;
  static constexpr std::size_t least_piece_weight = 16 * kib;

  struct Link {
    std::unique_ptr<Driver> driver;
    Driver::Limits limits;
    std::size_t early_cts_count = 0;
    // Receives that have their RTS, and whose CTS waits for room in the driver. By priority.
    std::multimap<std::uint8_t, Transfer*, std::greater<>> starved{};
  };

  struct Peer {
    Link* link;
    int credit_units = initial_credit_units;
    int owed_units = 0;
    std::size_t in_flight_bytes = 0;  // of users' pieces
    Pace pace{};
  };

  struct Arrival {
    Header header;
    std::pmr::vector<std::byte> payload;
  };

  struct ClearedSend {
    Transfer* send;
    std::uint32_t receive_id;
  };

  // Runs `action`, and fails the endpoint if that throws. The caller holds the mutex.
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
  void finish_part(Transfer& transfer);
  void withdraw(Transfer& transfer);
  Piece next_piece(Transfer& transfer);

  [[gnu::noinline]] void emit(int peer, Header header, Transfer* owner);
  std::size_t send_frame(int peer, std::span<const Outgoing> packets);
  bool is_backlogged(int peer) const { return !backlogs_.empty() && backlogs_.contains(peer); }
  bool poll_links(std::size_t count);
  bool flush_backlogs();

  MatchTable<Transfer*>& awaiting_cts(Tag tag) {
    return tag.is_users() ? users_awaiting_cts_ : others_awaiting_cts_;
  }
  void await_cts(Transfer& send);
  void use_cts(Transfer& send, const Header& cts);
  void launch_pieces(int peer);

  std::optional<Header> take_unexpected(const MatchSpec& spec, std::span<std::byte> room);
  std::optional<Header> take_eager_packet(auto is_wanted, auto unpack);
  [[gnu::noinline]] void receive_exactly(Transfer& transfer);
  [[gnu::noinline]] bool accept_unexpected(Transfer& receive);
  Header first_header(std::span<const std::byte> frame) const;
  void note_arrival(const Header& header);
  [[gnu::noinline]] void update_pace(const Header& last);
  [[gnu::noinline]] void on_cts(const Header& cts);
  void on_message(const Header& header, std::span<const std::byte> payload);
  [[gnu::noinline]] void keep_unexpected(const Header& header, std::span<const std::byte> payload);
  [[gnu::noinline]] void keep_for_service(const Header& header, std::span<const std::byte> payload);
  void accept(Transfer& receive, const Header& header, std::span<const std::byte> payload);
  void return_credit(int peer, std::size_t bytes);
  bool try_send_cts(Transfer& receive);
  [[gnu::noinline]] void send_or_queue_cts(Transfer& receive);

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
  // Whether a collective has looked into the inbox since a poll took a frame.
  bool is_read_directly_ = false;
  Counters counters_;  // here, `unfinished` counts all users' transfers that are not done

  FreeLists memory_;
  std::pmr::unordered_map<int, Backlog> backlogs_{&memory_};  // never empty ones
  MatchTable<Transfer*> posted_{&memory_};
  MatchTable<Arrival> unexpected_{&memory_};
  WaitingReceives<Transfer*> users_receives_{&memory_};
  WaitingMessages<Arrival> users_messages_{&memory_};
  MatchTable<Transfer*> users_awaiting_cts_{&memory_};
  MatchTable<Transfer*> others_awaiting_cts_{&memory_};
  MatchTable<Header> unexpected_cts_{&memory_};
  // Users' pieces that wait their turn, by peer and then by negated priority.
  std::pmr::multimap<std::pair<int, int>, ClearedSend> cleared_sends_{&memory_};
  std::pmr::list<Callback> awaited_callbacks_{&memory_};
  std::pmr::list<Callback> due_callbacks_{&memory_};
  std::vector<ServiceMessage> service_messages_;
};

}  // namespace copse::p2p
