#include "p2p/shm_driver.hpp"

#include <algorithm>
#include <limits>

namespace copse::p2p {
namespace {

// A poll posts only so many fragments of a piece, so that this rank goes on emptying its own inbox.
// While it has some to post it takes no more either. Otherwise one rank of an exchange would get
// far ahead, and begin to fold while the other still waits for data (bench/sweep, allreduce with
// gaps).
constexpr std::size_t fragments_in_turn = Inbox::cell_count / 4;

}  // namespace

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
  try_post(peer, [&](Inbox::Entry& entry) {
    filling = fill_frame(entry.contents, packets);
    entry.bytes = static_cast<std::uint32_t>(filling.bytes);
    entry.receive_id = std::optional<std::uint32_t>();
  });
  return {filling.packets};
}

bool ShmDriver::send_at_once(int peer, const Header& header, const datav::View& payload) {
  return try_post(peer, [&](Inbox::Entry& entry) {
    payload.pack(entry.contents.data() + sizeof header);
    std::memcpy(entry.contents.data(), &header, sizeof header);
    entry.bytes = static_cast<std::uint32_t>(sizeof header + header.bytes);
    entry.receive_id = std::optional<std::uint32_t>();
  });
}

std::span<const std::byte> ShmDriver::peek_frame() const {
  const Inbox::Entry* const entry = inbox_.oldest();
  if (entry == nullptr || entry->receive_id) return {};
  return entry->filled();
}

std::optional<std::uint32_t> ShmDriver::expect_piece(const Piece& piece) {
  if (free_receive_ids_.empty()) {
    free_receive_ids_.push_back(static_cast<std::uint32_t>(incoming_.size()));
    incoming_.emplace_back();
  }
  const std::uint32_t receive_id = free_receive_ids_.back();
  free_receive_ids_.pop_back();
  incoming_[receive_id] = {piece, receive_id};
  return receive_id;
}

void ShmDriver::send_piece(const Piece& piece, std::uint32_t receive_id) {
  outgoing_.push_back({piece, receive_id});
}

bool ShmDriver::post_fragments(Stream& stream) {
  const Piece& piece = stream.piece;
  const auto fill = [&](Inbox::Entry& entry) {
    const std::size_t bytes = std::min(Inbox::payload_bytes, piece.bytes - stream.moved_bytes);
    piece.transfer->data.pack(piece.offset_bytes + stream.moved_bytes, bytes,
                              entry.contents.data());
    entry.bytes = static_cast<std::uint32_t>(bytes);
    entry.receive_id = std::optional(stream.receive_id);
    stream.moved_bytes += bytes;
  };
  std::size_t posted = 0;
  while (posted < fragments_in_turn && stream.moved_bytes < piece.bytes &&
         try_post(piece.transfer->peer, fill)) {
    ++posted;
  }
  return posted > 0;
}

void ShmDriver::take_fragment(std::uint32_t receive_id, std::span<const std::byte> fragment,
                              Listener& listener) {
  if (receive_id >= incoming_.size() ||
      fragment.size() > incoming_[receive_id].piece.bytes - incoming_[receive_id].moved_bytes ||
      fragment.empty())
    fail(Fault::transport, "rank {} received a malformed fragment", placement_.rank());
  Stream& stream = incoming_[receive_id];
  const Piece piece = stream.piece;
  piece.transfer->data.unpack(piece.offset_bytes + stream.moved_bytes, fragment.size(),
                              fragment.data());
  stream.moved_bytes += fragment.size();
  if (stream.moved_bytes < piece.bytes) return;
  free_receive_ids_.push_back(stream.receive_id);
  listener.on_piece_received(piece);
}

bool ShmDriver::poll(Listener& listener) {
  std::size_t taken = 0;
  std::size_t fragments = 0;
  for (bool wants_more = true; wants_more && taken < Inbox::cell_count; ++taken) {
    const Inbox::Entry* const entry = inbox_.oldest();
    if (entry == nullptr) break;
    const std::span<const std::byte> contents = entry->filled();
    if (entry->receive_id) {
      take_fragment(*entry->receive_id, contents, listener);
      wants_more = ++fragments < fragments_in_turn || outgoing_.empty();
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
