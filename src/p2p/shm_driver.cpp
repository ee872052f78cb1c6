#include "p2p/shm_driver.hpp"

#include <algorithm>
#include <limits>

namespace copse::p2p {

ShmDriver::ShmDriver(const Bootstrap& bootstrap, const Placement& placement)
    : rank_(bootstrap.rank), segments_(bootstrap, placement, sizeof(Inbox), sizeof(Inbox)) {}

Driver::Limits ShmDriver::limits() const {
  constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  return {.payload_bytes = Inbox::payload_bytes,
          .piece_bytes = unlimited,
          .expected_pieces = unlimited};
}

Driver::Posted ShmDriver::send_packet(int peer, const Header& header, Transfer* owner) {
  const bool posted = inbox(peer).try_post([&](Inbox::Letter& letter) {
    const std::size_t bytes = payload_bytes(header);
    if (bytes > 0) owner->data.pack(0, bytes, letter.payload.data());
    letter.bytes = static_cast<std::uint32_t>(bytes);
    letter.is_fragment = false;
    letter.header = header;
  });
  return posted ? Posted::done : Posted::retry;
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
bool ShmDriver::post_fragments(Stream& stream) const {
  const Piece& piece = stream.piece;
  const auto fill = [&](Inbox::Letter& letter) {
    const std::size_t bytes = std::min(Inbox::payload_bytes, piece.bytes - stream.moved_bytes);
    piece.transfer->data.pack(piece.offset_bytes + stream.moved_bytes, bytes,
                              letter.payload.data());
    letter.bytes = static_cast<std::uint32_t>(bytes);
    letter.is_fragment = true;
    letter.header.ticket = stream.ticket;
    stream.moved_bytes += bytes;
  };
  std::size_t posted = 0;
  while (posted < Inbox::cell_count / 4 && stream.moved_bytes < piece.bytes &&
         inbox(piece.transfer->peer).try_post(fill)) {
    ++posted;
  }
  return posted > 0;
}

void ShmDriver::take_fragment(const Inbox::Letter& letter, Listener& listener) {
  Stream& stream = incoming_.at(letter.header.ticket);
  const Piece piece = stream.piece;
  piece.transfer->data.unpack(piece.offset_bytes + stream.moved_bytes, letter.bytes,
                              letter.payload.data());
  stream.moved_bytes += letter.bytes;
  if (stream.moved_bytes < piece.bytes) return;
  free_tickets_.push_back(stream.ticket);
  listener.on_piece_received(piece);
}

bool ShmDriver::poll(Listener& listener) {
  const auto read = [&](const Inbox::Letter& letter) {
    if (letter.is_fragment) return take_fragment(letter, listener);
    listener.on_packet(letter.header, {letter.payload.data(), letter.bytes});
  };
  std::size_t taken = 0;
  while (taken < Inbox::cell_count && inbox(rank_).try_take(read)) ++taken;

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
