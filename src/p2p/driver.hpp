#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/immovable.hpp"
#include "p2p/packet.hpp"
#include "p2p/transfer.hpp"

namespace copse::p2p {

// A range of a transfer's data that moves into a receive which is already posted.
struct Piece {
  Transfer* transfer = nullptr;
  std::size_t offset_bytes = 0;
  std::size_t bytes = 0;
};

// Moves frames and pieces between ranks, and knows nothing of matching or credit. Frames from
// one rank to another stay in order. A driver is used by one thread at a time, and reports a
// failure by throwing.
class Driver : Immovable {
 public:
  // The driver calls its listener only from poll(). The listener may call back into the driver.
  class Listener {
   public:
    // Returns false to ask that further frames be left for the next poll.
    virtual bool on_frame(std::span<const std::byte> frame) = 0;
    virtual void on_packet_sent(Transfer& owner) = 0;
    virtual void on_piece_sent(const Piece& piece) = 0;
    virtual void on_piece_received(const Piece& piece) = 0;

   protected:
    ~Listener() = default;
  };

  struct Limits {
    std::size_t payload_bytes;  // of a packet that has a frame to itself
    std::size_t piece_bytes;
    std::size_t expected_pieces;  // the most receives that can be posted at one time
    // Whether the driver accepts frames even for a peer that reads none (see Pace). Such a driver
    // must not implement send_at_once() or peek_frame().
    bool hides_stalls = false;
  };

  struct Posted {
    std::size_t packets = 0;  // none if the link is busy
    bool is_pending = false;  // on_packet_sent will follow for each that has an owner
  };

  virtual ~Driver() = default;

  virtual Limits limits() const = 0;

  // Takes as many packets as fit into one frame, from the first on.
  virtual Posted send_frame(int peer, std::span<const Outgoing> packets) = 0;

  // Sends one packet if the send can complete within this call, as fi_inject does.
  virtual bool send_at_once(int /*peer*/, const Header& /*header*/,
                            const datav::View& /*payload*/) {
    return false;
  }

  // The next incoming frame, without consuming it. Empty if there is none, or if the driver can
  // show frames only in poll().
  virtual std::span<const std::byte> peek_frame() const { return {}; }
  // Consumes the frame that peek_frame() has shown, so that no poll delivers it.
  virtual void drop_frame() {}

  // Posts a receive for a piece, and returns its id, which the CTS carries to the sender. Empty if
  // the driver has no room for another receive.
  virtual std::optional<std::uint32_t> expect_piece(const Piece& piece) = 0;
  virtual void send_piece(const Piece& piece, std::uint32_t receive_id) = 0;

  // The endpoint has failed, and the data of its pieces is about to go back to the program.
  virtual void abandon() {}

  // True if anything moved.
  virtual bool poll(Listener& listener) = 0;
};

}  // namespace copse::p2p
