#pragma once

#include <deque>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/first_error.hpp"
#include "p2p/driver.hpp"
#include "p2p/match_table.hpp"
#include "p2p/transfer.hpp"

namespace copse::p2p {

// Tagged messages between the ranks of a job, over any mix of drivers. Thread-safe.
//
// A short message goes at once if the sender has credit, which bounds what a receiver must buffer.
// Any other message is offered, and stays with its sender until the receiver grants it, piece by
// piece. Offers and grants need no credit, so a late peer can hold up only its own messages.
//
// After any error the endpoint has failed for good: it touches no transfer again, and every call
// throws that first error.
class Endpoint final : Driver::Listener, Pinned {
 public:
  // Messages for rank r go through drivers[routes[r]].
  Endpoint(int rank, std::vector<std::unique_ptr<Driver>> drivers, const std::vector<int>& routes);

  // A send is done when its data has left and the receiver needs nothing more from this rank.
  void send(Transfer& transfer);
  void receive(Transfer& transfer);

  // A peer whose message with this tag waits to be received. It is slow if many messages wait.
  std::optional<int> find_sender(Tag tag);

  // True if anything moved. Returns at once if another thread is in the endpoint.
  bool poll();

  void throw_if_failed() const { failure_.throw_if_any(); }

  // For a caller that must give up transfers which are still under way.
  void abandon(const Error& cause);

  // What a peer may make this rank buffer.
  static constexpr std::size_t credit_bytes = 128 * kib;

 private:
  // Credit is counted in these, and one more per message pays for the bookkeeping.
  static constexpr std::size_t credit_unit_bytes = 128;
  static constexpr int initial_credit_units = credit_bytes / credit_unit_bytes;

  struct Link {
    std::unique_ptr<Driver> driver;
    Driver::Limits limits;
    std::size_t early_grants = 0;
    std::deque<Transfer*> starved{};  // offered receives that wait for room in the driver
  };

  struct Peer {
    Link* link;
    int credit_units = initial_credit_units;
    int owed_units = 0;
  };

  struct Outgoing {
    Header header;
    Transfer* owner;
  };

  struct Arrival {
    Header header;
    std::pmr::vector<std::byte> payload;
  };

  template <class Action>
  auto guarded(Action action);
  static int cost_units(std::size_t bytes);
  static void begin(Transfer& transfer);
  static void settle(Transfer& transfer);
  Piece next_piece(Transfer& transfer) const;

  void emit(int peer, Header header, Transfer* owner);
  bool try_emit(int peer, const Outgoing& packet);
  bool flush_backlogs();

  void await_grant(Transfer& send);
  void use_grant(Transfer& send, const Header& grant);

  void accept(Transfer& receive, const Header& header, std::span<const std::byte> payload);
  void return_credit(int peer, std::size_t bytes);
  bool try_grant(Transfer& receive);
  void grant(Transfer& receive);

  void on_packet(const Header& header, std::span<const std::byte> payload) override;
  void on_packet_sent(Transfer& owner) override;
  void on_piece_sent(const Piece& piece) override;
  void on_piece_received(const Piece& piece) override;

  int rank_;
  FirstError failure_;
  std::mutex mutex_;  // guards the setting of that, and all that follows
  std::deque<Link> links_;
  std::vector<Peer> peers_;
  std::uint32_t last_serial_ = 0;

  std::pmr::unsynchronized_pool_resource memory_{{.largest_required_pool_block = 32 * kib}};
  std::pmr::unordered_map<int, std::pmr::list<Outgoing>> backlogs_{&memory_};  // never empty ones
  MatchTable<Transfer*> posted_{&memory_};
  MatchTable<Arrival> unexpected_{&memory_};
  MatchTable<Transfer*> offered_{&memory_};
  MatchTable<Header> unused_grants_{&memory_};
};

}  // namespace copse::p2p
