#include "api/remote/target_side.hpp"

#include <string>
#include <string_view>
#include <utility>

#include "base/pool.hpp"

namespace copse::api {

void TargetSide::take_envelope(p2p::ServiceMessage& message) {
  const p2p::Header& header = message.header;
  if (header.tag() != endpoint_.own_tag(envelope_tag)) return;  // it is for an earlier runtime
  OriginQueue& queue = queues_[header.source];
  message.data.reserve(header.bytes);
  IncomingOp arrived(header.source, std::move(message.data));
  arrived.has_envelope = message.is_whole();
  if (arrived.has_envelope && queue.ops.empty() && !queue.is_moving_payload)
    return execute(queue, std::move(arrived));
  const auto op = make_pooled<IncomingOp>(std::move(arrived));
  queue.ops.push_back(op);
  if (op->has_envelope) return;
  endpoint_.receive(op->sender, header.tag(), op->envelope.bytes(),
                    [this, &queue, op](const std::optional<Error>& error) {
                      op->has_envelope = !error;
                      advance(queue);
                    });
}

void TargetSide::advance(OriginQueue& queue) {
  if (std::exchange(queue.is_advancing, true)) return;
  while (!queue.is_moving_payload && !queue.ops.empty() && queue.ops.front()->has_envelope) {
    const IncomingOp::Pointer op = std::move(queue.ops.front());
    queue.ops.pop_front();
    execute(queue, std::move(*op));
  }
  queue.is_advancing = false;
}

void TargetSide::execute(OriginQueue& queue, IncomingOp&& op) {
  const Envelope& envelope = op.envelope;
  envelope.check();
  const WireHeader wire = envelope.wire_header();
  if (wire.opcode == Opcode::acks) {
    for (const std::uint64_t sequence : envelope.header_as<std::uint64_t>())
      origin_side_.acknowledge(sequence, {});
    return;
  }
  if (wire.opcode == Opcode::nack) {
    const std::span<const char> text = envelope.header_as<char>();
    return origin_side_.acknowledge(
        wire.sequence, Error(static_cast<Fault>(wire.number), {text.begin(), text.end()}));
  }

  const PayloadBuffer buffer = find_payload_buffer(op);
  if (wire.encloses_payload == 0)
    return move_payload(queue, make_pooled<IncomingOp>(std::move(op)), buffer);
  if (buffer.lease) UserBuffer(buffer.memory).view().unpack(envelope.payload().data());
  deliver(std::move(op));
}

// An operation that has failed still transfers its payload, with no bytes, so that later payloads
// stay paired with their envelopes.
void TargetSide::move_payload(OriginQueue& queue, const IncomingOp::Pointer& op,
                              const PayloadBuffer& buffer) {
  queue.is_moving_payload = true;
  const auto on_moved = [this, &queue, op,
                         lease = buffer.lease](const std::optional<Error>& error) {
    if (error) return;
    deliver(std::move(*op));
    queue.is_moving_payload = false;
    advance(queue);
  };
  if (op->envelope.wire_header().opcode == Opcode::get)
    return endpoint_.send(op->sender, endpoint_.own_tag(reply_tag), buffer.memory, on_moved);
  endpoint_.receive(op->sender, endpoint_.own_tag(payload_tag), buffer.memory, on_moved);
}

// No request would get the error of a relay, so such an error fails the whole endpoint.
TargetSide::PayloadBuffer TargetSide::find_payload_buffer(IncomingOp& op) const {
  const WireHeader wire = op.envelope.wire_header();
  try {
    if (op.envelope.has_place()) {
      const Layout place = op.envelope.place();
      if (place.bytes() != wire.payload_bytes)
        fail(Fault::transport, "a payload does not fit its place");
      const Segments::Lease lease = segments_.lease(wire.address, place);
      return {{lease->data(), place}, lease};
    }
    if (wire.encloses_payload != 0) return {};
    return {std::span(op.staging.reserve(wire.payload_bytes), wire.payload_bytes)};
  } catch (...) {
    if (wire.opcode == Opcode::relay) throw;
    op.error = Error::current();
    return {};
  }
}

void TargetSide::deliver(IncomingOp&& op) {
  const WireHeader wire = op.envelope.wire_header();
  if (wire.opcode == Opcode::active_message && !op.error) return on_active_message_(std::move(op));
  if (wire.sequence != 0) acknowledge(op);
  if (wire.opcode == Opcode::post) {
    endpoint_.endpoint().deliver_signal(
        p2p::Tag::relayed(wire.address, static_cast<std::uint32_t>(wire.number), wire.author));
  }
  if (wire.opcode == Opcode::relay) pass_on(std::move(op));
}

void TargetSide::pass_on(IncomingOp&& op) {
  const WireHeader wire = op.envelope.wire_header();
  const Relay relay{wire.address, static_cast<std::uint32_t>(wire.number), wire.author,
                    wire.priority};
  const std::span<const int> further = op.envelope.header_as<int>();
  const std::span<const std::byte> payload = op.payload();
  const OriginSide::Completions completions{
      .payloads_owner = payload.empty() ? nullptr : make_pooled<IncomingOp>(std::move(op))};
  if (!further.empty())
    origin_side_.multicast({further.begin(), further.end()}, relay, payload, completions);
  origin_side_.send_directly(rank_, relay, payload, completions);
}

void TargetSide::acknowledge(const IncomingOp& op) {
  const std::uint64_t sequence = op.envelope.wire_header().sequence;
  if (op.error) {
    const WireHeader wire{.opcode = Opcode::nack,
                          .number = static_cast<std::int32_t>(op.error->fault()),
                          .sequence = sequence};
    return endpoint_.send(op.sender, {wire, nullptr, std::string_view(op.error->what()), {}});
  }
  std::vector<std::uint64_t>& owed = queues_[op.sender].owed_acks;
  if (owed.empty()) creditors_.push_back(op.sender);
  owed.push_back(sequence);
  if (op.envelope.wire_header().ack_can_wait == 0) deferrals_left_ = 0;
}

void TargetSide::send_due_acks() {
  if (creditors_.empty()) return;
  deferrals_left_-- > 0 ? endpoint_.endpoint().post_event() : send_acks();
}

void TargetSide::send_acks() {
  deferrals_left_ = most_deferrals;
  while (!creditors_.empty()) {
    const int origin = creditors_.back();
    std::vector<std::uint64_t>& owed = queues_[origin].owed_acks;
    Envelope acks({.opcode = Opcode::acks}, nullptr, owed, {});
    creditors_.pop_back();
    owed.clear();
    endpoint_.send(origin, std::move(acks));
  }
}

}  // namespace copse::api
