#include "p2p/shm_driver.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "copse/data.hpp"
#include "datav/stream.hpp"

namespace copse::p2p {
namespace {

// A poll posts only so many fragments of a piece, so that this rank goes on emptying its own inbox.
// While it has some to post it takes no more either. Otherwise one rank of an exchange would get
// far ahead, and begin to fold while the other still waits for data (bench/sweep, allreduce with
// gaps).
constexpr std::size_t fragments_in_turn = Inbox::cell_count / 4;

// Streaming stores pay between distant cores, if so many fragments share the wait for them
// (bench/sweep, neighbor_allgather).
constexpr std::size_t fragments_in_batch = 8;
constexpr std::size_t batch_bytes = fragments_in_batch * Inbox::payload_bytes;

// A poll reads only so much of a loan, since it holds the endpoint's lock.
constexpr std::size_t borrowed_bytes_in_turn = mib;

}  // namespace

ShmDriver::ShmDriver(const NodeMemory& memory, const Placement& placement)
    : memory_(memory),
      placement_(placement),
      inbox_(memory.own_header().inbox),
      peers_(placement.local_ranks().size()) {}

Driver::Limits ShmDriver::limits() const {
  constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  return {.payload_bytes = Inbox::payload_bytes,
          .piece_bytes = unlimited,
          .expected_pieces = unlimited};
}

bool ShmDriver::poll(Listener& listener) {
  bool moved = take_entries(listener);
  if (!outgoing_.empty()) moved |= advance_sends(listener);
  if (!borrowed_.empty()) moved |= advance_borrowings(listener);
  return moved;
}

bool ShmDriver::take_entries(Listener& listener) {
  std::size_t taken = 0;
  std::size_t fragments = 0;
  for (bool wants_more = true; wants_more && taken < Inbox::cell_count; ++taken) {
    const Inbox::Entry* const entry = inbox_.oldest();
    if (entry == nullptr) break;
    if (entry->kind == Kind::frame) {
      wants_more = listener.on_frame(entry->frame());
    } else if (entry->kind == Kind::fragment) {
      take_fragment(*entry, listener);
      wants_more = ++fragments < fragments_in_turn || outgoing_.empty();
    } else {
      entry->kind == Kind::loan ? take_loan(*entry) : take_answer(*entry);
    }
    inbox_.drop_oldest();
  }
  return taken > 0;
}

void ShmDriver::refuse_entry() const {
  fail(Fault::transport, "rank {} received a malformed fragment", placement_.rank());
}

// Frames

Driver::Posted ShmDriver::send_frame(int peer, std::span<const Outgoing> packets) {
  Filling filling;
  try_post(peer, Kind::frame, [&](Inbox::Entry& entry) {
    filling = fill_frame(entry.contents, packets);
    return filling.bytes;
  });
  return {filling.packets};
}

bool ShmDriver::send_at_once(int peer, const Header& header, const datav::View& payload) {
  return try_post(peer, Kind::frame, [&](Inbox::Entry& entry) {
    payload.pack(entry.contents.data() + sizeof header);
    std::memcpy(entry.contents.data(), &header, sizeof header);
    return sizeof header + header.bytes;
  });
}

std::span<const std::byte> ShmDriver::peek_frame() const {
  const Inbox::Entry* const entry = inbox_.oldest();
  if (entry == nullptr || entry->kind != Kind::frame) return {};
  return entry->frame();
}

// Sending pieces

void ShmDriver::send_piece(const Piece& piece, std::uint32_t receive_id) {
  Sending& sending = outgoing_.emplace_back(Sending{piece, receive_id});
  if (piece.bytes < node::Loan::least_bytes) return;
  const std::byte* const data = piece.transfer->data.contiguous(piece.offset_bytes, piece.bytes);
  if (data == nullptr) return;
  sending.loan = {memory_.arena(), {data, piece.bytes}};
  if (sending.loan.is_in_arena() ||
      (memory_.kernel_copy_pays() && piece.bytes >= node::Loan::least_bytes_by_kernel))
    sending.state = Sending::State::to_be_lent;
}

bool ShmDriver::advance_sends(Listener& listener) {
  bool moved = false;
  for (std::size_t i = 0; i < outgoing_.size();) {  // by index: the listener may append
    Sending& sending = outgoing_[i];
    if (sending.state == Sending::State::to_be_lent) moved |= post_loan(sending);
    if (sending.state == Sending::State::streaming) moved |= post_fragments(sending);
    const Piece piece = sending.piece;
    if (sending.moved_bytes < piece.bytes) {
      ++i;
    } else {
      outgoing_.erase(outgoing_.begin() + static_cast<std::ptrdiff_t>(i));
      listener.on_piece_sent(piece);
    }
  }
  return moved;
}

bool ShmDriver::post_fragments(Sending& sending) {
  const Piece& piece = sending.piece;
  const std::size_t before_bytes = sending.moved_bytes;
  const std::size_t end_bytes =
      std::min(piece.bytes, before_bytes + fragments_in_turn * Inbox::payload_bytes);
  for (bool has_room = true; has_room && sending.moved_bytes < end_bytes;) {
    const std::byte* const batch =
        sending.moved_bytes + batch_bytes <= end_bytes
            ? piece.transfer->data.contiguous(piece.offset_bytes + sending.moved_bytes, batch_bytes)
            : nullptr;
    has_room = batch != nullptr ? post_batch(sending, batch) : post_fragment(sending);
  }
  return sending.moved_bytes > before_bytes;
}

bool ShmDriver::post_fragment(Sending& sending) {
  const Piece& piece = sending.piece;
  return try_post(piece.transfer->peer, Kind::fragment, [&](Inbox::Entry& entry) {
    const std::size_t bytes = std::min(Inbox::payload_bytes, piece.bytes - sending.moved_bytes);
    piece.transfer->data.pack(piece.offset_bytes + sending.moved_bytes, bytes,
                              &entry.contents[Inbox::Entry::fragment_offset_bytes]);
    entry.receive_id = sending.receive_id;
    sending.moved_bytes += bytes;
    return bytes;
  });
}

// Posts as many fragments of a batch as there is room for.
bool ShmDriver::post_batch(Sending& sending, const std::byte* data) {
  Peer& peer = peer_of(sending.piece.transfer->peer);
  Inbox& inbox = memory_.header_of(sending.piece.transfer->peer).inbox;
  const Inbox::Claim claim = inbox.claim(peer.known_head, fragments_in_batch);
  const std::size_t bytes = (claim.end - claim.first) * Inbox::payload_bytes;
  if (bytes == 0) return false;
  peer.stores.write(bytes, [&](node::StoreChoice::Stores stores) {
    const bool streams = stores == node::StoreChoice::streaming;
    for (std::uint64_t at = claim.first; at < claim.end; ++at, data += Inbox::payload_bytes) {
      Inbox::Entry& entry = inbox.entry_at(at);
      (streams ? datav::start_streaming : datav::copy_bytes)(
          &entry.contents[Inbox::Entry::fragment_offset_bytes], data, Inbox::payload_bytes);
      entry.kind = Kind::fragment;
      entry.bytes = Inbox::payload_bytes;
      entry.receive_id = sending.receive_id;
      if (!streams) inbox.publish(at);
    }
    if (!streams) return;
    datav::finish_streaming();
    for (std::uint64_t at = claim.first; at < claim.end; ++at) inbox.publish(at);
  });
  sending.moved_bytes += bytes;
  return true;
}

bool ShmDriver::post_loan(Sending& sending) {
  return try_post(sending.piece.transfer->peer, Kind::loan, [&](Inbox::Entry& entry) {
    std::memcpy(entry.contents.data(), &sending.loan, sizeof sending.loan);
    entry.receive_id = sending.receive_id;
    sending.state = Sending::State::lent;
    return sizeof sending.loan;
  });
}

// An answer holds the rank of its author.
void ShmDriver::take_answer(const Inbox::Entry& entry) {
  const auto peer = load<int>(entry.contents.data());
  const auto lent = std::ranges::find_if(outgoing_, [&](const Sending& sending) {
    return sending.state == Sending::State::lent && sending.receive_id == entry.receive_id &&
           sending.piece.transfer->peer == peer;
  });
  if (lent == outgoing_.end()) refuse_entry();
  lent->state = Sending::State::streaming;
  if (entry.kind == Kind::returned) lent->moved_bytes = lent->piece.bytes;
}

// Receiving pieces

std::optional<std::uint32_t> ShmDriver::expect_piece(const Piece& piece) {
  if (free_receive_ids_.empty()) {
    free_receive_ids_.push_back(static_cast<std::uint32_t>(incoming_.size()));
    incoming_.emplace_back();
  }
  const std::uint32_t receive_id = free_receive_ids_.back();
  free_receive_ids_.pop_back();
  incoming_[receive_id] = {piece};
  return receive_id;
}

ShmDriver::Receiving& ShmDriver::receiving_for(const Inbox::Entry& entry) {
  if (entry.receive_id >= incoming_.size()) refuse_entry();
  return incoming_[entry.receive_id];
}

void ShmDriver::end_receive(std::uint32_t receive_id, Listener& listener) {
  free_receive_ids_.push_back(receive_id);
  listener.on_piece_received(Piece(incoming_[receive_id].piece));  // the id may be reused in there
}

void ShmDriver::take_fragment(const Inbox::Entry& entry, Listener& listener) {
  auto& [piece, moved_bytes] = receiving_for(entry);
  const std::span<const std::byte> fragment = entry.fragment();
  if (fragment.empty() || fragment.size() > piece.bytes - moved_bytes) refuse_entry();
  piece.transfer->data.unpack(piece.offset_bytes + moved_bytes, fragment.size(), fragment.data());
  moved_bytes += fragment.size();
  if (moved_bytes == piece.bytes) end_receive(entry.receive_id, listener);
}

void ShmDriver::take_loan(const Inbox::Entry& entry) {
  if (receiving_for(entry).moved_bytes > 0) refuse_entry();
  borrowed_.push_back({entry.receive_id, load<node::Loan>(entry.contents.data())});
}

// A receive ends only once its answer has left, since the sender needs that.
bool ShmDriver::advance_borrowings(Listener& listener) {
  bool moved = false;
  const auto advance = [&](Borrowing& borrowing) {
    const auto& [piece, moved_bytes] = incoming_[borrowing.receive_id];
    const auto has_more = [&] { return !borrowing.is_refused && moved_bytes < piece.bytes; };
    if (has_more()) {
      read_further(borrowing);
      moved = true;
    }
    const auto answer = [&](Inbox::Entry& entry) {
      const int rank = placement_.rank();
      std::memcpy(entry.contents.data(), &rank, sizeof rank);
      entry.receive_id = borrowing.receive_id;
      return sizeof rank;
    };
    if (has_more() || !try_post(piece.transfer->peer,
                                borrowing.is_refused ? Kind::refused : Kind::returned, answer))
      return false;
    if (!borrowing.is_refused) end_receive(borrowing.receive_id, listener);
    return moved = true;
  };
  for (auto next = borrowed_.begin(); next != borrowed_.end();)
    next = advance(*next) ? borrowed_.erase(next) : next + 1;
  return moved;
}

// A sender that has recalled its loan sends no fragments either. Its failure ends the receive.
void ShmDriver::read_further(Borrowing& borrowing) {
  auto& [piece, moved_bytes] = incoming_[borrowing.receive_id];
  const int peer = piece.transfer->peer;
  const std::size_t bytes = std::min(borrowed_bytes_in_turn, piece.bytes - moved_bytes);
  bool has_read = true;
  piece.transfer->data.for_each(
      piece.offset_bytes + moved_bytes, bytes, [&](const datav::View& part, std::size_t before) {
        has_read = has_read && borrowing.loan.read(memory_.arena(), placement_.place_of(peer),
                                                   moved_bytes + before, part);
      });
  borrowing.is_refused = !has_read || memory_.header_of(peer).recall.is_raised();
  moved_bytes = borrowing.is_refused ? 0 : moved_bytes + bytes;
}

}  // namespace copse::p2p
