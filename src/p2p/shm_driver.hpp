#pragma once

#include <vector>

#include "node/chunk_writer.hpp"
#include "node/loan.hpp"
#include "p2p/driver.hpp"
#include "p2p/inbox.hpp"
#include "p2p/node_memory.hpp"

namespace copse::p2p {

// Messages within a node. Every rank has one inbox, so memory per rank does not grow with the
// number of ranks. A piece passes through it in fragments, or else is lent: its receiver then
// copies it straight from the sender's memory, and says when it has.
class ShmDriver final : public Driver {
 public:
  // `memory` and `placement` outlive the driver.
  ShmDriver(const NodeMemory& memory, const Placement& placement);

  Limits limits() const override;
  Posted send_frame(int peer, std::span<const Outgoing> packets) override;
  bool send_at_once(int peer, const Header& header, const datav::View& payload) override;
  std::span<const std::byte> peek_frame() const override;
  void drop_frame() override { inbox_.drop_oldest(); }
  std::optional<std::uint32_t> expect_piece(const Piece& piece) override;
  void send_piece(const Piece& piece, std::uint32_t receive_id) override;
  void abandon() override { memory_.own_header().recall.raise(); }
  bool poll(Listener& listener) override;

 private:
  using Kind = Inbox::Entry::Kind;

  struct Sending {
    enum class State : std::uint8_t { streaming, to_be_lent, lent };

    Piece piece;
    std::uint32_t receive_id = 0;
    State state = State::streaming;
    node::Loan loan{};
    std::size_t moved_bytes = 0;
  };
  struct Receiving {
    Piece piece;
    std::size_t moved_bytes = 0;
  };
  struct Borrowing {
    std::uint32_t receive_id = 0;
    node::Loan loan{};
    bool is_refused = false;
  };
  struct Peer {
    std::uint64_t known_head = 0;  // of its inbox
    node::StoreChoice stores;      // for batches of fragments
  };

  Peer& peer_of(int rank) { return peers_[placement_.place_of(rank)]; }
  // `fill` returns the length of what it has written.
  bool try_post(int peer, Kind kind, auto fill) {
    std::uint64_t& known_head = peer_of(peer).known_head;
    return memory_.header_of(peer).inbox.try_post(known_head, [&](Inbox::Entry& entry) {
      entry.bytes = static_cast<std::uint32_t>(fill(entry));
      entry.kind = kind;
    });
  }
  [[noreturn]] void refuse_entry() const;
  bool take_entries(Listener& listener);

  bool advance_sends(Listener& listener);
  bool post_fragments(Sending& sending);
  bool post_fragment(Sending& sending);
  bool post_batch(Sending& sending, const std::byte* data);
  bool post_loan(Sending& sending);
  void take_answer(const Inbox::Entry& entry);

  Receiving& receiving_for(const Inbox::Entry& entry);
  void take_fragment(const Inbox::Entry& entry, Listener& listener);
  void take_loan(const Inbox::Entry& entry);
  bool advance_borrowings(Listener& listener);
  void read_further(Borrowing& borrowing);
  void end_receive(std::uint32_t receive_id, Listener& listener);

  const NodeMemory& memory_;
  const Placement& placement_;
  Inbox& inbox_;             // this rank's
  std::vector<Peer> peers_;  // by place in the node
  std::vector<Sending> outgoing_;
  std::vector<Receiving> incoming_;  // by receive id
  std::vector<std::uint32_t> free_receive_ids_;
  std::vector<Borrowing> borrowed_;
};

}  // namespace copse::p2p
