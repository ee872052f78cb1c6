// The protocol of the MpiTransport: frames, matching and flow control. It never calls the MPI but
// to start, and queues messages for the thread that drives.
#include "pmpi/mpi_transport.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <utility>

#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

// A frame also takes memory for its header, here and in the MPI.
std::size_t credit_for(std::size_t payload_bytes) { return payload_bytes + 256; }

}  // namespace

MpiTransport::MpiTransport(MPI_Comm comm, Options options) : comm_(comm), options_(options) {
  check(PMPI_Comm_rank(comm, &rank_));
}

void MpiTransport::throw_if_abandoned() const {
  if (failure_) throw Error(*failure_);
}

MpiTransport::MessagePointer MpiTransport::make_frame(int peer, FrameHeader header,
                                                      std::size_t payload_bytes) {
  header.freed_eager_tags = std::exchange(peers_[peer].owed_eager_tags, 0);
  auto frame = std::make_unique<Message>();
  frame->peer = peer;
  frame->bytes = sizeof header + payload_bytes;
  std::memcpy(frame->buffer.reserve(frame->bytes), &header, sizeof header);
  has_queued_.store(true, std::memory_order_relaxed);
  return frame;
}

// The frame is synchronous, so that it cannot be left unreceived when the job ends.
void MpiTransport::give_back_credit(int peer) {
  const FrameHeader header{.kind = FrameHeader::Kind::credit,
                           .bytes = std::exchange(peers_[peer].owed_bytes, 0)};
  queued_.emplace_back(make_frame(peer, header, 0))->is_synchronous = true;
}

int MpiTransport::take_data_tag(Peer& peer, std::size_t bytes) {
  if (bytes > most_inline_bytes && bytes <= most_eager_bytes && peer.free_eager_tags != 0) {
    const int number = std::countr_zero(peer.free_eager_tags);
    peer.free_eager_tags &= ~(1U << number);
    return first_eager_tag + number;
  }
  if (free_data_tags_.empty() && next_data_tag_ >= options_.highest_tag)
    fail(Fault::resource, "more long messages are under way than the MPI has tags");
  if (free_data_tags_.empty()) return next_data_tag_++;
  const int tag = free_data_tags_.back();
  free_data_tags_.pop_back();
  return tag;
}

void MpiTransport::send(p2p::Transfer& transfer) {
  const std::size_t bytes = transfer.data.bytes();
  {
    const std::scoped_lock lock(mutex_);
    throw_if_abandoned();
    mark_pending(transfer);
    Peer& peer = peers_[transfer.peer];
    const bool is_inline = bytes <= most_inline_bytes && credit_for(bytes) <= peer.credit_bytes;
    const FrameHeader header{
        is_inline ? FrameHeader::Kind::inline_data : FrameHeader::Kind::long_data,
        0,
        transfer.tag.context(),
        transfer.tag.label(),
        bytes,
        transfer.signature,
        is_inline ? 0 : take_data_tag(peer, bytes)};
    MessagePointer frame = make_frame(transfer.peer, header, is_inline ? bytes : 0);
    if (is_inline) {
      peer.credit_bytes -= credit_for(bytes);
      transfer.data.pack(0, bytes, frame->buffer.data() + sizeof header);
      frame->transfer = &transfer;
    }
    queued_.push_back(std::move(frame));
    if (!is_inline)
      queued_.emplace_back(new Message{{},
                                       Message::Kind::data_out,
                                       !is_eager_tag(header.data_tag),
                                       transfer.peer,
                                       header.data_tag,
                                       &transfer,
                                       bytes});
  }
  try_post();
}

void MpiTransport::receive(p2p::Transfer& transfer) {
  {
    const std::scoped_lock lock(mutex_);
    throw_if_abandoned();
    mark_pending(transfer);
    const p2p::MatchKey key{transfer.peer, transfer.tag};
    const std::optional<Arrival> arrival = arrivals_.pop(key);
    if (!arrival) return posted_receives_.push(key, &transfer);
    accept(transfer, arrival->header, arrival->payload.data());
  }
  try_post();
}

void MpiTransport::accept(p2p::Transfer& receive, const FrameHeader& header,
                          const std::byte* payload) {
  require_fit(receive, rank_, header.bytes, header.signature);
  if (header.kind == FrameHeader::Kind::inline_data) {
    receive.data.unpack(0, header.bytes, payload);
    std::size_t& owed_bytes = peers_[receive.peer].owed_bytes;
    owed_bytes += credit_for(header.bytes);
    if (owed_bytes >= credit_limit_bytes / 2) give_back_credit(receive.peer);
    return complete(receive);
  }
  queued_.emplace_back(new Message{
      {}, Message::Kind::data_in, false, receive.peer, header.data_tag, &receive, header.bytes});
  has_queued_.store(true, std::memory_order_relaxed);
  if (!is_eager_tag(header.data_tag)) return;
  // The MPI gets that receive before any for the tag's next message, and matches them in order.
  std::uint32_t& owed_tags = peers_[receive.peer].owed_eager_tags;
  owed_tags |= 1U << (header.data_tag - first_eager_tag);
  if (std::popcount(owed_tags) > eager_tag_count / 2) give_back_credit(receive.peer);
}

void MpiTransport::on_frame(int source, const std::byte* frame) {
  FrameHeader header;
  std::memcpy(&header, frame, sizeof header);
  const std::byte* const payload = frame + sizeof header;
  if (options_.answers_every_peer && !peers_.contains(source)) give_back_credit(source);
  if (header.freed_eager_tags != 0) peers_[source].free_eager_tags |= header.freed_eager_tags;
  if (header.kind == FrameHeader::Kind::credit) peers_[source].credit_bytes += header.bytes;
  if (header.kind == FrameHeader::Kind::withdrawal) peers_[source].has_withdrawn = true;
  if (header.kind == FrameHeader::Kind::alert) {
    std::memcpy(&alerts_.emplace_back(), payload, sizeof(p2p::Alert));
    has_alerts_.store(true, std::memory_order_relaxed);
  }
  if (header.kind < FrameHeader::Kind::inline_data || failure_) return;

  const p2p::MatchKey key{source, {header.context, header.label}};
  if (const auto receive = posted_receives_.pop(key)) return accept(**receive, header, payload);
  Arrival arrival{header, {}};
  if (header.kind == FrameHeader::Kind::inline_data)
    std::copy_n(payload, header.bytes, arrival.payload.reserve(header.bytes));
  arrivals_.push(key, std::move(arrival));
}

std::optional<int> MpiTransport::find_sender(p2p::Tag tag) {
  const std::scoped_lock lock(mutex_);
  return arrivals_.find_peer([&](p2p::Tag other, const Arrival&) { return other == tag; });
}

void MpiTransport::require_same_call(p2p::Tag tag, std::uint32_t signature) {
  const std::scoped_lock lock(mutex_);
  const auto peer = arrivals_.find_peer([&](p2p::Tag other, const Arrival& arrival) {
    return other.is_of_same_call(tag) && arrival.header.signature != signature;
  });
  if (peer) fail_on_signatures(*peer, rank_);
}

void MpiTransport::send_alert(int rank, const p2p::Alert& alert) {
  {
    const std::scoped_lock lock(mutex_);
    const Message& frame =
        *queued_.emplace_back(make_frame(rank, {FrameHeader::Kind::alert}, sizeof alert));
    std::memcpy(frame.buffer.data() + sizeof(FrameHeader), &alert, sizeof alert);
  }
  try_post();
}

std::optional<p2p::Alert> MpiTransport::take_alert() {
  if (!has_alerts_.load(std::memory_order_relaxed)) return {};
  const std::scoped_lock lock(mutex_);
  if (alerts_.empty()) return {};
  const p2p::Alert alert = alerts_.front();
  alerts_.pop_front();
  has_alerts_.store(!alerts_.empty(), std::memory_order_relaxed);
  return alert;
}

}  // namespace copse::pmpi
