#pragma once

#include <vector>

#include "p2p/driver.hpp"
#include "p2p/inbox.hpp"
#include "p2p/node_memory.hpp"

namespace copse::p2p {

// Messages within a node. Every rank has one inbox, so memory per rank does not grow with the
// number of ranks. Pieces pass through it in fragments.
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
  bool poll(Listener& listener) override;

 private:
  struct Stream {
    Piece piece;
    std::uint32_t receive_id = 0;
    std::size_t moved_bytes = 0;
  };

  bool try_post(int peer, auto fill) {
    return memory_.header_of(peer).inbox.try_post(known_heads_[placement_.place_of(peer)], fill);
  }
  bool post_fragments(Stream& stream);
  void take_fragment(std::uint32_t receive_id, std::span<const std::byte> fragment,
                     Listener& listener);

  const NodeMemory& memory_;
  const Placement& placement_;
  Inbox& inbox_;                            // this rank's
  std::vector<std::uint64_t> known_heads_;  // of each local rank's inbox
  std::vector<Stream> outgoing_;
  std::vector<Stream> incoming_;  // by receive id
  std::vector<std::uint32_t> free_receive_ids_;
};

}  // namespace copse::p2p
