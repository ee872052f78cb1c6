#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/pinned.hpp"
#include "p2p/packet.hpp"
#include "p2p/transfer.hpp"

namespace copse::p2p {

// A range of a transfer's data that moves into a receive which is already posted.
struct Piece {
  Transfer* transfer = nullptr;
  std::size_t offset_bytes = 0;
  std::size_t bytes = 0;
};

// Moves packets and pieces between ranks, and knows nothing of matching or credit. Packets from
// one rank to another stay in order. A driver is used by one thread at a time, and reports a
// failure by throwing.
class Driver : Pinned {
 public:
  // Called only from poll(). These may call the driver in turn.
  class Listener {
   public:
    virtual void on_packet(const Header& header, std::span<const std::byte> payload) = 0;
    virtual void on_packet_sent(Transfer& owner) = 0;
    virtual void on_piece_sent(const Piece& piece) = 0;
    virtual void on_piece_received(const Piece& piece) = 0;

   protected:
    ~Listener() = default;
  };

  struct Limits {
    std::size_t payload_bytes;
    std::size_t piece_bytes;
    std::size_t expected_pieces;  // at one time
  };

  enum class Posted : std::uint8_t {
    done,
    pending,  // on_packet_sent will follow, if the packet has an owner
    retry,    // no room
  };

  virtual ~Driver() = default;

  virtual Limits limits() const = 0;

  // An eager packet carries its owner's data.
  virtual Posted send_packet(int peer, const Header& header, Transfer* owner) = 0;

  // Posts a receive, and returns the ticket that the sender needs. Empty if there is no room.
  virtual std::optional<std::uint32_t> expect_piece(const Piece& piece) = 0;
  virtual void send_piece(const Piece& piece, std::uint32_t ticket) = 0;

  // True if anything moved.
  virtual bool poll(Listener& listener) = 0;
};

inline std::size_t payload_bytes(const Header& header) {
  return header.kind == PacketKind::eager ? header.bytes : 0;
}

}  // namespace copse::p2p
