#include "p2p/ofi/ofi_driver.hpp"

#include <rdma/fi_tagged.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace copse::p2p::ofi {
namespace {

// With its header, a frame fits the 16 KiB that ofi_rxm sends without a handshake of its own.
constexpr std::size_t frame_bytes = 16 * kib;
constexpr std::size_t prefix_bytes = sizeof(std::uint64_t);
constexpr std::size_t frames_out = 64;
// Beyond these a link counts as busy, and packets wait to share a frame.
constexpr int frames_to_a_peer = 8;
// They are used in turn, so more would be cold when their turn comes (bench/cluster pair).
constexpr std::size_t frames_in = 8;
// Bounds the staging of scattered data. The pause between pieces is one round trip.
constexpr std::size_t max_piece_bytes = 16 * mib;

// False if the provider has no room now.
bool accepted(ssize_t result, std::string_view function) {
  if (result == -FI_EAGAIN) return false;
  Library::get().check(result, function);
  return true;
}

}  // namespace

struct OfiDriver::Frame {
  std::uint64_t job_key;
  std::array<std::byte, frame_bytes - prefix_bytes> packets;
};

OfiDriver::OfiDriver(Port port, std::uint64_t job_key)
    : port_(std::move(port)), job_key_(job_key), flying_frames_(port_.ranks()) {
  const std::size_t receives = std::min<std::size_t>(port_.info().rx_attr->size, 1024);
  if (receives < frames_in + 2 || port_.info().ep_attr->max_msg_size < frame_bytes) {
    fail(Fault::transport, "the provider's queues or messages are too short");
  }
  limits_ = {.payload_bytes = sizeof(Frame::packets) - sizeof(Header),
             .piece_bytes = std::min(max_piece_bytes, port_.info().ep_attr->max_msg_size),
             .expected_pieces = receives - frames_in,
             .hides_stalls = true};

  constexpr std::size_t all_bytes = (frames_out + frames_in) * sizeof(Frame);
  auto* const frames = reinterpret_cast<Frame*>(frames_.reserve(all_bytes));
  frames_registration_ = port_.enrol(frames, all_bytes);
  for (std::size_t i = 0; i < frames_out + frames_in; ++i) {
    Operation& operation = operations_.emplace_back();
    operation.frame = frames + i;
    operation.role = i < frames_out ? Role::frame_out : Role::frame_in;
    (operation.role == Role::frame_out ? free_frames_ : ring_).push_back(&operation);
  }
}

Driver::Limits OfiDriver::limits() const { return limits_; }

// Some providers have only 63 tag bits, and keep the highest of those for themselves.
std::uint64_t OfiDriver::tag_of(std::uint32_t ticket) const {
  return (job_key_ & 0xffff) << 32 | ticket;
}

// Not fi_inject: over TCP it queues silently, and the packet would then need this rank's progress
// after its send had been reported done.
Driver::Posted OfiDriver::send_frame(int peer, std::span<const Outgoing> packets) {
  if (free_frames_.empty() || flying_frames_[peer] == frames_to_a_peer) return {};
  Operation& operation = *free_frames_.back();
  Frame& frame = *operation.frame;
  frame.job_key = job_key_;
  const Filling filling = fill_frame(frame.packets, packets);
  operation.peer = peer;
  if (!accepted(fi_send(port_.endpoint(), &frame, prefix_bytes + filling.bytes,
                        frames_registration_.descriptor(), port_.peer(peer), &operation),
                "fi_send")) {
    return {};
  }
  free_frames_.pop_back();
  ++flying_frames_[peer];
  operation.owners.clear();
  for (const Outgoing& packet : packets.first(filling.packets)) {
    if (packet.owner != nullptr) operation.owners.push_back(packet.owner);
  }
  return {.packets = filling.packets, .is_pending = true};
}

OfiDriver::Operation& OfiDriver::new_piece_operation(Role role, const Piece& piece,
                                                     std::uint32_t ticket) {
  if (free_pieces_.empty()) free_pieces_.push_back(&operations_.emplace_back());
  Operation& operation = *free_pieces_.back();
  free_pieces_.pop_back();
  operation.role = role;
  operation.piece = piece;
  operation.peer = piece.transfer->peer;
  operation.ticket = ticket;
  operation.data = piece.transfer->data.contiguous(piece.offset_bytes, piece.bytes);
  if (operation.data == nullptr) operation.data = operation.staging.reserve(piece.bytes);
  operation.registration = port_.enrol(operation.data, piece.bytes);
  return operation;
}

void OfiDriver::recycle(Operation& operation) {
  operation.registration = {};
  operation.staging.release();
  free_pieces_.push_back(&operation);
}

std::optional<std::uint32_t> OfiDriver::expect_piece(const Piece& piece) {
  if (expected_pieces_ == limits_.expected_pieces) return {};
  Operation& operation = new_piece_operation(Role::piece_in, piece, ++last_ticket_);
  if (!accepted(fi_trecv(port_.endpoint(), operation.data, piece.bytes,
                         operation.registration.descriptor(), FI_ADDR_UNSPEC,
                         tag_of(operation.ticket), 0, &operation),
                "fi_trecv")) {
    recycle(operation);
    return {};
  }
  ++expected_pieces_;
  return operation.ticket;
}

void OfiDriver::send_piece(const Piece& piece, std::uint32_t ticket) {
  Operation& operation = new_piece_operation(Role::piece_out, piece, ticket);
  if (operation.data == operation.staging.data()) {
    piece.transfer->data.pack(piece.offset_bytes, piece.bytes, operation.data);
  }
  if (!post_piece_send(operation)) unposted_pieces_.push_back(&operation);
}

bool OfiDriver::post_piece_send(Operation& operation) {
  return accepted(fi_tsend(port_.endpoint(), operation.data, operation.piece.bytes,
                           operation.registration.descriptor(), port_.peer(operation.peer),
                           tag_of(operation.ticket), &operation),
                  "fi_tsend");
}

bool OfiDriver::post_frame_receive(Operation& operation) {
  return accepted(fi_recv(port_.endpoint(), operation.frame, sizeof(Frame),
                          frames_registration_.descriptor(), FI_ADDR_UNSPEC, &operation),
                  "fi_recv");
}

bool OfiDriver::poll(Listener& listener) {
  while (frames_posted_ < frames_delivered_ + ring_.size() &&
         post_frame_receive(*ring_[frames_posted_ % ring_.size()])) {
    ++frames_posted_;
  }
  std::erase_if(unposted_pieces_, [&](Operation* piece) { return post_piece_send(*piece); });

  std::array<fi_cq_msg_entry, 32> entries;
  const ssize_t count = fi_cq_read(port_.completions(), entries.data(), entries.size());
  if (count == -FI_EAVAIL) throw_completion_error();
  if (!accepted(count, "fi_cq_read")) return false;
  for (const fi_cq_msg_entry& entry : std::span(entries).first(count)) {
    complete(*static_cast<Operation*>(entry.op_context), entry.len, listener);
  }
  deliver_frames(listener);
  return count > 0;
}

void OfiDriver::complete(Operation& operation, std::size_t bytes, Listener& listener) {
  const Piece piece = operation.piece;
  switch (operation.role) {
    case Role::frame_in:
      operation.is_complete = true;
      operation.received_bytes = bytes;
      break;
    case Role::frame_out:
      for (Transfer* const owner : operation.owners) listener.on_packet_sent(*owner);
      --flying_frames_[operation.peer];
      free_frames_.push_back(&operation);
      break;
    case Role::piece_out:
      recycle(operation);
      listener.on_piece_sent(piece);
      break;
    case Role::piece_in:
      if (bytes != piece.bytes) {
        fail(Fault::transport, "rank {} sent {} bytes of a piece of {}", operation.peer, bytes,
             piece.bytes);
      }
      if (operation.data == operation.staging.data()) {
        piece.transfer->data.unpack(piece.offset_bytes, piece.bytes, operation.data);
      }
      --expected_pieces_;
      recycle(operation);
      listener.on_piece_received(piece);
      break;
  }
}

// Providers match receives in order but may complete them in any, so frames are read in the
// order in which they were posted.
void OfiDriver::deliver_frames(Listener& listener) {
  for (;; ++frames_delivered_) {
    Operation& operation = *ring_[frames_delivered_ % ring_.size()];
    if (!std::exchange(operation.is_complete, false)) return;
    const Frame& frame = *operation.frame;
    if (operation.received_bytes < prefix_bytes || frame.job_key != job_key_) continue;
    listener.on_frame(std::span(frame.packets).first(operation.received_bytes - prefix_bytes));
  }
}

void OfiDriver::throw_completion_error() {
  // Later versions of libfabric have lengthened the entry.
  struct {
    fi_cq_err_entry entry;
    std::array<std::byte, 64> growth;
  } error{};
  Library::get().check(fi_cq_readerr(port_.completions(), &error.entry, 0), "fi_cq_readerr");
  const std::string cause = Library::get().describe(error.entry.err);
  const auto* const operation = static_cast<Operation*>(error.entry.op_context);
  if (operation == nullptr || operation->role == Role::frame_in) {
    fail(Fault::transport, "the network failed: {}", cause);
  }
  fail(Fault::transport, "the connection to rank {} failed: {}", operation->peer, cause);
}

}  // namespace copse::p2p::ofi
