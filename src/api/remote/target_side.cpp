#include "api/remote/target_side.hpp"

#include <string>
#include <string_view>
#include <utility>

namespace copse::api {

void TargetSide::take_envelopes() {
  while (const std::optional<p2p::Header> header = endpoint_.probe(envelope_tag)) {
    OriginQueue& queue = queues_[header->source];
    const auto op = make_pooled<IncomingOp>(header->source, header->bytes);
    queue.ops.push_back(op);
    endpoint_.receive(op->sender, header->tag(), op->envelope.bytes(),
                      [this, &queue, op](const std::optional<Error>& error) {
                        op->has_envelope = !error;
                        advance(queue);
                      });
  }
}

void TargetSide::advance(OriginQueue& queue) {
  if (std::exchange(queue.is_advancing, true)) return;
  while (!queue.is_moving_payload && !queue.ops.empty() && queue.ops.front()->has_envelope) {
    const IncomingOp::Pointer op = std::move(queue.ops.front());
    queue.ops.pop_front();
    execute(queue, op);
  }
  queue.is_advancing = false;
}

// An operation that has failed still transfers its payload, with no bytes, so that later payloads
// stay paired with their envelopes.
void TargetSide::execute(OriginQueue& queue, const IncomingOp::Pointer& op) {
  const Envelope& envelope = op->envelope;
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

  const PayloadBuffer buffer = find_payload_buffer(*op);
  if (wire.encloses_payload != 0) {
    UserBuffer(buffer.memory).view().unpack(envelope.payload().data());
    return deliver(op);
  }
  queue.is_moving_payload = true;
  const auto on_moved = [this, &queue, op,
                         lease = buffer.lease](const std::optional<Error>& error) {
    if (error) return;
    deliver(op);
    queue.is_moving_payload = false;
    advance(queue);
  };
  if (wire.opcode == Opcode::get)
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

void TargetSide::deliver(const IncomingOp::Pointer& op) {
  const WireHeader wire = op->envelope.wire_header();
  if (wire.opcode == Opcode::active_message && !op->error) return on_active_message_(op);
  if (wire.opcode == Opcode::relay) {
    const std::span<const int> further = op->envelope.header_as<int>();
    std::vector<int> targets(further.begin(), further.end());
    targets.push_back(rank_);
    origin_side_.multicast(
        std::move(targets),
        {wire.address, static_cast<std::uint32_t>(wire.number), wire.author, wire.priority},
        op->payload(), {.payloads_owner = op});
  }
  acknowledge(*op);
}

void TargetSide::acknowledge(const IncomingOp& op) {
  const std::uint64_t sequence = op.envelope.wire_header().sequence;
  if (!op.error) return owed_acks_[op.sender].push_back(sequence);
  const WireHeader wire{.opcode = Opcode::nack,
                        .number = static_cast<std::int32_t>(op.error->fault()),
                        .sequence = sequence};
  reply(op.sender, wire, std::string_view(op.error->what()));
}

void TargetSide::send_acks() {
  while (!owed_acks_.empty()) {
    const auto owed = owed_acks_.extract(owed_acks_.begin());
    reply(owed.key(), {.opcode = Opcode::acks}, std::span<const std::uint64_t>(owed.mapped()));
  }
}

void TargetSide::reply(int sender, const WireHeader& wire, const Input& header) const {
  const auto envelope = make_pooled<Envelope>(wire, nullptr, header, Input());
  endpoint_.send(sender, endpoint_.own_tag(envelope_tag), envelope->bytes(),
                 [envelope](const std::optional<Error>&) {});
}

}  // namespace copse::api
