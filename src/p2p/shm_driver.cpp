#include "p2p/shm_driver.hpp"

#include <algorithm>
#include <limits>

namespace copse::p2p {

ShmDriver::ShmDriver(const NodeMemory& memory, const Placement& placement)
    : memory_(memory),
      placement_(placement),
      inbox_(memory.own_header().inbox),
      known_heads_(placement.local_ranks().size()) {}

Driver::Limits ShmDriver::limits() const {
  constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  return {.payload_bytes = Inbox::payload_bytes,
          .piece_bytes = unlimited,
          .expected_pieces = unlimited};
}

Driver::Posted ShmDriver::send_frame(int peer, std::span<const Outgoing> packets) {
  Filling filling;
  try_post(peer, [&](Inbox::Letter& letter) {
    filling = fill_frame(letter.contents, packets);
    letter.bytes = static_cast<std::uint32_t>(filling.bytes);
    letter.ticket = std::optional<std::uint32_t>();
  });
  return {filling.packets};
}

bool ShmDriver::send_at_once(int peer, const Header& header, const std::byte* payload) {
  return try_post(peer, [&](Inbox::Letter& letter) {
    datav::copy_bytes(letter.contents.data() + sizeof header, payload, header.bytes);
    std::memcpy(letter.contents.data(), &header, sizeof header);
    letter.bytes = static_cast<std::uint32_t>(sizeof header + header.bytes);
    letter.ticket = std::optional<std::uint32_t>();
  });
}

std::span<const std::byte> ShmDriver::peek_frame() const {
  const Inbox::Letter* const letter = inbox_.oldest();
  if (letter == nullptr || letter->ticket) return {};
  return letter->filled();
}

std::optional<std::uint32_t> ShmDriver::expect_piece(const Piece& piece) {
  if (free_tickets_.empty()) {
    free_tickets_.push_back(static_cast<std::uint32_t>(incoming_.size()));
    incoming_.emplace_back();
  }
  const std::uint32_t ticket = free_tickets_.back();
  free_tickets_.pop_back();
  incoming_[ticket] = {piece, ticket};
  return ticket;
}

void ShmDriver::send_piece(const Piece& piece, std::uint32_t ticket) {
  outgoing_.push_back({piece, ticket});
}

// Posts only a part of an inbox at a time, so that this rank goes on emptying its own.
bool ShmDriver::post_fragments(Stream& stream) {
  const Piece& piece = stream.piece;
  const auto fill = [&](Inbox::Letter& letter) {
    const std::size_t bytes = std::min(Inbox::payload_bytes, piece.bytes - stream.moved_bytes);
    piece.transfer->data.pack(piece.offset_bytes + stream.moved_bytes, bytes,
                              letter.contents.data());
    letter.bytes = static_cast<std::uint32_t>(bytes);
    letter.ticket = std::optional(stream.ticket);
    stream.moved_bytes += bytes;
  };
  std::size_t posted = 0;
  while (posted < Inbox::cell_count / 4 && stream.moved_bytes < piece.bytes &&
         try_post(piece.transfer->peer, fill)) {
    ++posted;
  }
  return posted > 0;
}

void ShmDriver::take_fragment(std::uint32_t ticket, std::span<const std::byte> fragment,
                              Listener& listener) {
  if (ticket >= incoming_.size() ||
      fragment.size() > incoming_[ticket].piece.bytes - incoming_[ticket].moved_bytes ||
      fragment.empty())
    fail(Fault::transport, "rank {} received a malformed fragment", placement_.rank());
  Stream& stream = incoming_[ticket];
  const Piece piece = stream.piece;
  piece.transfer->data.unpack(piece.offset_bytes + stream.moved_bytes, fragment.size(),
                              fragment.data());
  stream.moved_bytes += fragment.size();
  if (stream.moved_bytes < piece.bytes) return;
  free_tickets_.push_back(stream.ticket);
  listener.on_piece_received(piece);
}

bool ShmDriver::poll(Listener& listener) {
  std::size_t taken = 0;
  for (bool wants_more = true; wants_more && taken < Inbox::cell_count; ++taken) {
    const Inbox::Letter* const letter = inbox_.oldest();
    if (letter == nullptr) break;
    const std::span<const std::byte> contents = letter->filled();
    if (letter->ticket) {
      take_fragment(*letter->ticket, contents, listener);
    } else {
      wants_more = listener.on_frame(contents);
    }
    inbox_.drop_oldest();
  }

  bool moved = taken > 0;
  for (std::size_t i = 0; i < outgoing_.size();) {  // by index: the listener may append
    moved |= post_fragments(outgoing_[i]);
    const Piece piece = outgoing_[i].piece;
    if (outgoing_[i].moved_bytes < piece.bytes) {
      ++i;
    } else {
      outgoing_.erase(outgoing_.begin() + static_cast<std::ptrdiff_t>(i));
      listener.on_piece_sent(piece);
    }
  }
  return moved;
}

}  // namespace copse::p2p
