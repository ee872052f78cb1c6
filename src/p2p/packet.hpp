// What goes over a link: frames, each of which holds one packet or several.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

#include "p2p/transfer.hpp"

namespace copse::p2p {

enum class PacketKind : std::uint8_t {
  eager,          // a whole message, paid for with credit
  rts_with_data,  // an RTS that carries its whole, tiny message, and awaits an empty CTS
  rts,            // request to send: the sender keeps the data until it gets a CTS
  cts,            // clear to send: a receive for the next piece is posted, under receive_id()
  credit,         // nothing but credit
};

// Where serials and receive ids start, so that every test sees what a job would only after hours.
constexpr std::uint32_t about_to_wrap = std::numeric_limits<std::uint32_t>::max() - 3;

struct Header {
  PacketKind kind = PacketKind::credit;
  std::uint8_t priority = 0;
  std::uint16_t credit_units = 0;  // returned to whoever gets this packet
  std::int32_t source = 0;
  std::uint64_t context = 0;
  std::uint64_t label = 0;
  std::uint64_t bytes = 0;     // of the whole message
  std::uint32_t serial = 0;    // tells apart rendezvous messages whose tags are equal
  std::uint32_t argument = 0;  // read through receive_id() or signature()

  std::uint32_t receive_id() const { return argument; }  // of a CTS
  std::uint32_t signature() const { return argument; }   // of a collective's eager packet or RTS
  Tag tag() const { return {context, label}; }
  bool is_users() const { return kind != PacketKind::credit && tag().is_users(); }
  std::size_t payload_bytes() const { return kind <= PacketKind::rts_with_data ? bytes : 0; }

  // Whether this header is well formed in a job of `ranks`, and its packet fits in the `room_bytes`
  // that are left of the frame.
  bool is_possible(std::size_t room_bytes, std::size_t ranks) const {
    const auto is_rank = [&](int rank) { return static_cast<unsigned>(rank) < ranks; };
    return room_bytes >= sizeof(Header) && payload_bytes() <= room_bytes - sizeof(Header) &&
           kind <= PacketKind::credit && is_rank(source) &&
           (!tag().is_users() || is_rank(tag().author_or(0)));
  }
};

static_assert(sizeof(Header) == 40, "no padding goes on the wire");

// A packet that has yet to leave. Its payload is its owner's data.
struct Outgoing {
  Header header;
  Transfer* owner = nullptr;
};

struct Filling {
  std::size_t packets = 0;
  std::size_t bytes = 0;
};

// Writes as many packets as fit, from the first on.
inline Filling fill_frame(std::span<std::byte> frame, std::span<const Outgoing> packets) {
  Filling filling;
  for (const auto& [header, owner] : packets) {
    const std::size_t bytes = header.payload_bytes();
    if (sizeof header + bytes > frame.size() - filling.bytes) break;
    std::byte* const place = frame.data() + filling.bytes;
    if (bytes > 0) owner->data.pack(0, bytes, place + sizeof header);
    std::memcpy(place, &header, sizeof header);
    filling = {filling.packets + 1, filling.bytes + sizeof header + bytes};
  }
  return filling;
}

}  // namespace copse::p2p
