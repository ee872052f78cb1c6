#pragma once

#include <cstdint>

namespace copse::p2p {

enum class PacketKind : std::uint8_t {
  eager,   // a whole message, paid for with credit
  offer,   // "I have a message, and keep it until you ask"
  grant,   // "a receive is posted: send the next piece under this ticket"
  credit,  // nothing but credit
};

struct Header {
  PacketKind kind = PacketKind::credit;
  std::uint8_t unused = 0;
  std::uint16_t credit_units = 0;  // returned to whoever gets this packet
  std::int32_t source = 0;
  std::uint64_t context = 0;
  std::uint64_t label = 0;
  std::uint64_t bytes = 0;   // of the whole message
  std::uint32_t serial = 0;  // offer and grant: tells apart messages whose tags are equal
  std::uint32_t ticket = 0;  // grant
};

static_assert(sizeof(Header) == 40, "no padding goes on the wire");

}  // namespace copse::p2p
