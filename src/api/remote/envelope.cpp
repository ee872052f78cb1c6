#include "api/remote/envelope.hpp"

#include <algorithm>

#include "api/shipment.hpp"
#include "p2p/inbox.hpp"

namespace copse::api {
namespace {

// The shortest limit that a link sets to a packet.
constexpr std::size_t packet_bytes = p2p::Inbox::payload_bytes;

std::size_t aligned(std::size_t bytes) {
  return divide_up(bytes, alignof(std::max_align_t)) * alignof(std::max_align_t);
}

std::size_t header_start(const Cover& cover) {
  return aligned(sizeof cover + cover.layout_words * sizeof(std::int64_t));
}

std::size_t payload_start(const Cover& cover) {
  return aligned(header_start(cover) + cover.header_bytes);
}

std::size_t room_in(const Cover& cover) {
  return packet_bytes - std::min(packet_bytes, payload_start(cover));
}

std::size_t enclosed_bytes(const Cover& cover) {
  return cover.encloses_payload != 0 ? cover.payload_bytes : 0;
}

}  // namespace

Envelope::Envelope(Cover cover, const Layout* place, const Input& header, const Input& payload) {
  std::vector<std::int64_t> words;
  if (place != nullptr) place->encode(words);
  cover.layout_words = static_cast<std::uint32_t>(words.size());
  cover.header_bytes = header.bytes();
  cover.payload_bytes = payload.bytes();
  cover.encloses_payload = cover.errand != Errand::get && payload.bytes() <= room_in(cover) ? 1 : 0;
  bytes_.resize(payload_start(cover) + enclosed_bytes(cover));
  std::memcpy(bytes_.data(), &cover, sizeof cover);
  std::ranges::copy(std::as_bytes(std::span(words)), bytes_.data() + sizeof cover);
  Memory(header).view().pack(bytes_.data() + header_start(cover));
  if (cover.encloses_payload != 0)
    Memory(payload).view().pack(bytes_.data() + payload_start(cover));
}

void Envelope::check() const {
  const std::size_t bytes = bytes_.size();
  if (bytes < sizeof(Cover) || cover().errand > Errand::refusal ||
      std::max(cover().header_bytes, enclosed_bytes(cover())) > bytes ||
      payload_start(cover()) + enclosed_bytes(cover()) != bytes) {
    fail(Fault::transport, "a malformed envelope of {} bytes has come", bytes);
  }
}

std::size_t Envelope::room_bytes(std::size_t header_bytes) {
  return room_in({.header_bytes = std::min(header_bytes, packet_bytes)});
}

Layout Envelope::place() const {
  std::span words(reinterpret_cast<const std::int64_t*>(bytes_.data() + sizeof(Cover)),
                  cover().layout_words);
  return Layout::decode(words);
}

std::span<const std::byte> Envelope::header() const {
  return std::span(bytes_).subspan(header_start(cover()), cover().header_bytes);
}

std::span<const std::byte> Envelope::payload() const {
  return std::span(bytes_).subspan(payload_start(cover()));
}

}  // namespace copse::api
