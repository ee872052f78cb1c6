#include "p2p/ofi/ofi_driver.hpp"

#include <rdma/fi_tagged.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"

namespace copse::p2p::ofi {
namespace {

// With its header, a frame fits the 16 KiB that ofi_rxm sends without a handshake of its own.
constexpr std::size_t short_frame_bytes = 16 * kib;
// Straight on TCP, a handshake takes longer than two copies of 64 KiB (bench/cluster pair).
constexpr std::size_t long_frame_bytes = 65 * kib;
constexpr std::size_t prefix_bytes = sizeof(std::uint64_t);  // the job's key
constexpr std::size_t frames_out = 64;
// With this many frames in flight to a peer, its link counts as busy, and packets wait to share a
// frame.
constexpr int frames_to_a_peer = 8;
// A frame that is first needed late in a run then allocates nothing.
constexpr std::size_t usual_packets_in_frame = 8;
// The receive buffers are used in turn, so more would be cold when their turn comes (bench/cluster
// pair).
constexpr std::size_t frames_in = 8;
// Bounds the staging of scattered data. The pause between pieces is one round trip.
constexpr std::size_t max_piece_bytes = 16 * mib;
// A bounce buffer holds the longest segment that a pipeline chooses. No benchmark has set these two
// values.
constexpr std::size_t bounce_buffer_bytes = 256 * kib;
constexpr std::size_t bounce_buffers_each_way = 16;

// False if the provider has no room now.
bool accepted(ssize_t result, std::string_view function) {
  if (result == -FI_EAGAIN) return false;
  Library::get().check(result, function);
  return true;
}

// Before version 1.18 of libfabric, `tcp` needs ofi_rxm, and `net` is what it has become since.
std::size_t frame_bytes_for(const fi_info& info) {
  const std::string_view provider = info.fabric_attr->prov_name;
  return provider == "net" || provider == "tcp" ? long_frame_bytes : short_frame_bytes;
}

}  // namespace

OfiDriver::OfiDriver(Port port, std::uint64_t job_key, Pinning pinning)
    : port_(std::move(port)),
      job_key_(job_key),
      pinning_(pinning),
      frame_bytes_(frame_bytes_for(port_.info())) {
  const std::size_t receives = std::min<std::size_t>(port_.info().rx_attr->size, 1024);
  if (receives < frames_in + 2 || port_.info().ep_attr->max_msg_size < frame_bytes_) {
    fail(Fault::transport, "the provider's queues or messages are too short");
  }
  limits_ = {.payload_bytes = frame_bytes_ - prefix_bytes - sizeof(Header),
             .piece_bytes = std::min(max_piece_bytes, port_.info().ep_attr->max_msg_size),
             .expected_pieces = receives - frames_in,
             .hides_stalls = true};
  if (pinning == Pinning::at_start_only) {
    limits_.piece_bytes = std::min(limits_.piece_bytes, bounce_buffer_bytes);
    limits_.expected_pieces = std::min(limits_.expected_pieces, bounce_buffers_each_way);
  }

  const std::size_t all_frames_bytes = (frames_out + frames_in) * frame_bytes_;
  constexpr std::size_t all_bounce_bytes = 2 * bounce_buffers_each_way * bounce_buffer_bytes;
  // TCP, which has the long frames, pins nothing.
  static_assert((frames_out + frames_in) * short_frame_bytes + all_bounce_bytes < pinned_bytes);
  const bool bounces = port_.registers() || pinning == Pinning::at_start_only;
  const std::size_t all_bytes = all_frames_bytes + (bounces ? all_bounce_bytes : 0);
  std::byte* const frames = buffers_.reserve(all_bytes);
  buffers_registration_ = port_.register_memory(frames, all_bytes);
  for (std::size_t at = all_frames_bytes; at < all_bytes; at += 2 * bounce_buffer_bytes) {
    free_bounce_out_.push_back(buffers_.data() + at);
    free_bounce_in_.push_back(buffers_.data() + at + bounce_buffer_bytes);
  }
  for (std::size_t i = 0; i < frames_out + frames_in; ++i) {
    Operation& operation = operations_.emplace_back();
    operation.frame = frames + i * frame_bytes_;
    operation.role = i < frames_out ? Role::frame_out : Role::frame_in;
    operation.owners.reserve(usual_packets_in_frame);
    (operation.role == Role::frame_out ? free_frames_ : ring_).push_back(&operation);
  }
}

Driver::Limits OfiDriver::limits() const { return limits_; }

// Some providers have only 48 tag bits.
std::uint64_t OfiDriver::tag_of(std::uint32_t receive_id) const {
  return (job_key_ ^ receive_id) & 0xffff'ffff'ffff;
}

// Not fi_inject: over TCP it queues silently, and the packet would then need this rank's progress
// after its send had been reported done.
Driver::Posted OfiDriver::send_frame(int peer, std::span<const Outgoing> packets) {
  if (free_frames_.empty() || frames_in_flight_[peer] == frames_to_a_peer) return {};
  Operation& operation = *free_frames_.back();
  std::memcpy(operation.frame, &job_key_, prefix_bytes);
  const Filling filling =
      fill_frame(std::span(operation.frame, frame_bytes_).subspan(prefix_bytes), packets);
  operation.peer = peer;
  if (!accepted(fi_send(port_.endpoint(), operation.frame, prefix_bytes + filling.bytes,
                        buffers_registration_.descriptor(), port_.peer(peer), &operation),
                "fi_send")) {
    return {};
  }
  free_frames_.pop_back();
  ++frames_in_flight_[peer];
  operation.owners.clear();
  for (const Outgoing& packet : packets.first(filling.packets)) {
    if (packet.owner != nullptr) operation.owners.push_back(packet.owner);
  }
  return {.packets = filling.packets, .is_pending = true};
}

OfiDriver::Operation& OfiDriver::new_piece_operation(Role role, const Piece& piece,
                                                     std::uint32_t receive_id) {
  if (free_pieces_.empty()) free_pieces_.push_back(&operations_.emplace_back());
  Operation& operation = *free_pieces_.back();
  free_pieces_.pop_back();
  operation.role = role;
  operation.piece = piece;
  operation.peer = piece.transfer->peer;
  operation.receive_id = receive_id;
  operation.data = nullptr;
  return operation;
}

// Gives a piece memory that the provider can use. False if it must wait for a bounce buffer.
bool OfiDriver::find_memory(Operation& operation) {
  const auto& [transfer, offset_bytes, bytes] = operation.piece;
  std::vector<std::byte*>& bounce_buffers = free_bounce_buffers(operation.role);
  if (bytes <= bounce_buffer_bytes && !bounce_buffers.empty()) {
    operation.memory = Memory::bounce_buffer;
    operation.data = bounce_buffers.back();
    bounce_buffers.pop_back();
    return true;
  }
  if (pinning_ == Pinning::at_start_only) return false;

  if (std::byte* const place = transfer->data.contiguous(offset_bytes, bytes)) {
    const std::uint64_t access = operation.role == Role::piece_out ? FI_SEND : FI_RECV;
    if (std::optional<Registration> registration =
            port_.try_register_memory(place, bytes, access)) {
      operation.memory = Memory::in_place;
      operation.data = place;
      operation.registration = std::move(*registration);
      return true;
    }
  }
  operation.memory = Memory::staging;
  operation.data = operation.staging.reserve(bytes);
  operation.registration = port_.register_memory(operation.data, bytes);
  return true;
}

std::vector<std::byte*>& OfiDriver::free_bounce_buffers(Role role) {
  return role == Role::piece_out ? free_bounce_out_ : free_bounce_in_;
}

void* OfiDriver::descriptor_of(const Operation& operation) const {
  return operation.memory == Memory::bounce_buffer ? buffers_registration_.descriptor()
                                                   : operation.registration.descriptor();
}

void OfiDriver::recycle(Operation& operation) {
  if (operation.data != nullptr && operation.memory == Memory::bounce_buffer)
    free_bounce_buffers(operation.role).push_back(operation.data);
  operation.registration = {};
  operation.staging.release();
  free_pieces_.push_back(&operation);
}

std::optional<std::uint32_t> OfiDriver::expect_piece(const Piece& piece) {
  if (expected_pieces_ == limits_.expected_pieces) return {};
  Operation& operation = new_piece_operation(Role::piece_in, piece, ++last_receive_id_);
  if (!find_memory(operation) ||
      !accepted(fi_trecv(port_.endpoint(), operation.data, piece.bytes, descriptor_of(operation),
                         FI_ADDR_UNSPEC, tag_of(operation.receive_id), 0, &operation),
                "fi_trecv")) {
    recycle(operation);
    return {};
  }
  ++expected_pieces_;
  return operation.receive_id;
}

void OfiDriver::send_piece(const Piece& piece, std::uint32_t receive_id) {
  Operation& operation = new_piece_operation(Role::piece_out, piece, receive_id);
  // A bounce buffer that has just come free is for the pieces that have been waiting.
  const bool must_queue = pinning_ == Pinning::at_start_only && !unposted_pieces_.empty();
  if (must_queue || !post_piece_send(operation)) unposted_pieces_.push_back(&operation);
}

bool OfiDriver::post_piece_send(Operation& operation) {
  const Piece& piece = operation.piece;
  if (operation.data == nullptr) {
    if (!find_memory(operation)) return false;
    if (operation.memory != Memory::in_place)
      piece.transfer->data.pack(piece.offset_bytes, piece.bytes, operation.data);
  }
  return accepted(fi_tsend(port_.endpoint(), operation.data, piece.bytes, descriptor_of(operation),
                           port_.peer(operation.peer), tag_of(operation.receive_id), &operation),
                  "fi_tsend");
}

bool OfiDriver::post_frame_receive(Operation& operation) {
  return accepted(fi_recv(port_.endpoint(), operation.frame, frame_bytes_,
                          buffers_registration_.descriptor(), FI_ADDR_UNSPEC, &operation),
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
  if (count == -FI_EAVAIL) {
    handle_failed_operation(listener);
    return true;
  }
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
      --frames_in_flight_[operation.peer];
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
      if (operation.memory != Memory::in_place) {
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
    const std::span frame(operation.frame, operation.received_bytes);
    if (frame.size() >= prefix_bytes && std::memcmp(frame.data(), &job_key_, prefix_bytes) == 0)
      listener.on_frame(frame.subspan(prefix_bytes));
  }
}

// No rank of this job sends a frame that is too long, so a truncated frame comes from outside the
// job, and is dropped. Any other failure is final.
void OfiDriver::handle_failed_operation(Listener& listener) {
  // Later versions of libfabric have lengthened the entry.
  struct {
    fi_cq_err_entry entry;
    std::array<std::byte, 64> growth;
  } error{};
  Library::get().check(fi_cq_readerr(port_.completions(), &error.entry, 0), "fi_cq_readerr");
  auto* const operation = static_cast<Operation*>(error.entry.op_context);
  if (operation != nullptr && operation->role == Role::frame_in && error.entry.err == FI_ETRUNC) {
    complete(*operation, 0, listener);
    return deliver_frames(listener);
  }
  const std::string cause = Library::get().describe(*port_.completions(), error.entry);
  if (operation == nullptr || operation->role == Role::frame_in) {
    fail(Fault::transport, "the network failed: {}", cause);
  }
  fail(Fault::transport, "the connection to rank {} failed: {}", operation->peer, cause);
}

}  // namespace copse::p2p::ofi
