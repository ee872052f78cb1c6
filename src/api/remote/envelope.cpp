#include "api/remote/envelope.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "api/user_buffer.hpp"
#include "p2p/inbox.hpp"

namespace copse::api {
namespace {

// The smallest packet limit of any driver, so that an envelope with an enclosed payload is one
// packet.
constexpr std::size_t packet_bytes = p2p::Inbox::payload_bytes;

std::size_t aligned(std::size_t bytes) {
  return divide_up(bytes, alignof(std::max_align_t)) * alignof(std::max_align_t);
}

std::size_t header_start(const WireHeader& wire) {
  return aligned(sizeof wire + wire.layout_words * sizeof(std::int64_t));
}

std::size_t payload_start(const WireHeader& wire) {
  return aligned(header_start(wire) + wire.header_bytes);
}

std::size_t room_in(const WireHeader& wire) {
  return packet_bytes - std::min(packet_bytes, payload_start(wire));
}

std::size_t enclosed_bytes(const WireHeader& wire) {
  return wire.encloses_payload != 0 ? wire.payload_bytes : 0;
}

}  // namespace

Envelope::Envelope(WireHeader wire, const Layout* place, const Input& header,
                   const Input& payload) {
  std::vector<std::int64_t> encoded;
  if (place != nullptr && !place->is_contiguous()) place->encode(encoded);
  const std::int64_t offset_bytes = place != nullptr ? place->offset_bytes() : 0;
  const std::span<const std::int64_t> words =
      place != nullptr && encoded.empty() ? std::span(&offset_bytes, 1) : encoded;
  wire.layout_words = static_cast<std::uint32_t>(words.size());
  wire.header_bytes = header.bytes();
  wire.payload_bytes = payload.bytes();
  wire.encloses_payload = wire.opcode != Opcode::get && payload.bytes() <= room_in(wire) ? 1 : 0;
  std::memset(bytes_.reserve(payload_start(wire) + enclosed_bytes(wire)), 0, payload_start(wire));
  std::memcpy(bytes_.data(), &wire, sizeof wire);
  std::ranges::copy(std::as_bytes(words), bytes_.data() + sizeof wire);
  UserBuffer(header).view().pack(bytes_.data() + header_start(wire));
  if (wire.encloses_payload != 0)
    UserBuffer(payload).view().pack(bytes_.data() + payload_start(wire));
}

void Envelope::check() const {
  const std::size_t bytes = bytes_.capacity_bytes();
  if (bytes < sizeof(WireHeader) || wire_header().opcode > Opcode::nack ||
      std::max(wire_header().header_bytes, enclosed_bytes(wire_header())) > bytes ||
      payload_start(wire_header()) + enclosed_bytes(wire_header()) != bytes) {
    fail(Fault::transport, "a malformed envelope of {} bytes has come", bytes);
  }
}

std::size_t Envelope::room_bytes(std::size_t header_bytes) {
  return room_in({.header_bytes = std::min(header_bytes, packet_bytes)});
}

bool Envelope::is_sure_to_enclose(const Layout* place, const Input& header, const Input& payload) {
  if (place != nullptr && !place->is_contiguous()) return false;
  return payload.bytes() <=
         room_in({.layout_words = place != nullptr ? 1U : 0U, .header_bytes = header.bytes()});
}

Layout Envelope::place() const {
  std::span words(reinterpret_cast<const std::int64_t*>(bytes_.data() + sizeof(WireHeader)),
                  wire_header().layout_words);
  if (words.size() == 1) return Layout::contiguous(wire_header().payload_bytes).shifted(words[0]);
  return Layout::decode(words);
}

std::span<const std::byte> Envelope::header() const {
  return bytes().subspan(header_start(wire_header()), wire_header().header_bytes);
}

std::span<const std::byte> Envelope::payload() const {
  return bytes().subspan(payload_start(wire_header()));
}

}  // namespace copse::api
