#pragma once

#include <vector>

#include "p2p/driver.hpp"
#include "p2p/inbox.hpp"
#include "p2p/shared_segments.hpp"

namespace copse::p2p {

// Messages within a node. Every rank has one inbox, so memory per rank does not grow with the
// number of ranks. Pieces pass through it in fragments.
class ShmDriver final : public Driver {
 public:
  // Collective over the job.
  ShmDriver(const Bootstrap& bootstrap, const Placement& placement);

  // Rung when something arrives for that rank.
  Doorbell& doorbell_of(int rank) const { return inbox(rank).doorbell(); }

  Limits limits() const override;
  Posted send_frame(int peer, std::span<const Outgoing> packets) override;
  bool send_at_once(int peer, const Header& header, const std::byte* payload) override;
  std::span<const std::byte> peek_frame() const override;
  void drop_frame() override { inbox(rank_).drop_oldest(); }
  std::optional<std::uint32_t> expect_piece(const Piece& piece) override;
  void send_piece(const Piece& piece, std::uint32_t ticket) override;
  bool poll(Listener& listener) override;

 private:
  struct Stream {
    Piece piece;
    std::uint32_t ticket = 0;
    std::size_t moved_bytes = 0;
  };

  Inbox& inbox(int rank) const { return *reinterpret_cast<Inbox*>(segments_.of(rank)); }
  bool try_post(int peer, auto fill) { return inbox(peer).try_post(known_heads_[peer], fill); }
  bool post_fragments(Stream& stream);
  void take_fragment(std::uint32_t ticket, std::span<const std::byte> fragment, Listener& listener);

  int rank_;
  SharedSegments segments_;
  std::vector<std::uint64_t> known_heads_;  // of each rank's inbox
  std::vector<Stream> outgoing_;
  std::vector<Stream> incoming_;  // by ticket
  std::vector<std::uint32_t> free_tickets_;
};

}  // namespace copse::p2p
