#include "api/remote/inlet.hpp"

#include <string>
#include <string_view>
#include <utility>

namespace copse::api {

void Inlet::take_envelopes() {
  while (const std::optional<p2p::Header> header = porter_.probe(envelope_tag)) {
    Lane& lane = lanes_[header->source];
    const auto parcel = std::make_shared<Parcel>(header->source, header->bytes);
    lane.parcels.push_back(parcel);
    porter_.receive(parcel->sender, header->tag(), parcel->envelope.bytes(),
                    [this, &lane, parcel](const std::optional<Error>& error) {
                      parcel->has_envelope = !error;
                      advance(lane);
                    });
  }
}

void Inlet::advance(Lane& lane) {
  if (std::exchange(lane.is_advancing, true)) return;
  while (!lane.is_moving_payload && !lane.parcels.empty() && lane.parcels.front()->has_envelope) {
    const Parcel::Pointer parcel = std::move(lane.parcels.front());
    lane.parcels.pop_front();
    open(lane, parcel);
  }
  lane.is_advancing = false;
}

// The payload of a parcel that is refused moves too, but with no bytes.
void Inlet::open(Lane& lane, const Parcel::Pointer& parcel) {
  const Envelope& envelope = parcel->envelope;
  envelope.check();
  const Cover cover = envelope.cover();
  if (cover.errand == Errand::receipts) {
    for (const std::uint64_t serial : envelope.header_as<std::uint64_t>())
      outbox_.close(serial, {});
    return;
  }
  if (cover.errand == Errand::refusal) {
    const std::span<const char> text = envelope.header_as<char>();
    return outbox_.close(cover.serial,
                         Error(static_cast<Fault>(cover.number), {text.begin(), text.end()}));
  }

  const Spot spot = find_spot(*parcel);
  if (cover.encloses_payload != 0) {
    Memory(spot.memory).view().unpack(envelope.payload().data());
    return deliver(parcel);
  }
  lane.is_moving_payload = true;
  const auto go_on = [this, &lane, parcel, lease = spot.lease](const std::optional<Error>& error) {
    if (error) return;
    deliver(parcel);
    lane.is_moving_payload = false;
    advance(lane);
  };
  if (cover.errand == Errand::get)
    return porter_.send(parcel->sender, porter_.own_tag(reply_tag), spot.memory, go_on);
  porter_.receive(parcel->sender, porter_.own_tag(payload_tag), spot.memory, go_on);
}

// Nobody would hear of a relay's refusal, so that is a failure of the whole endpoint.
Inlet::Spot Inlet::find_spot(Parcel& parcel) const {
  const Cover cover = parcel.envelope.cover();
  try {
    if (parcel.envelope.has_place()) {
      const Layout place = parcel.envelope.place();
      if (place.bytes() != cover.payload_bytes)
        fail(Fault::transport, "a payload does not fit its place");
      const Segments::Lease lease = segments_.lease(cover.address, place);
      return {{lease->data(), place}, lease};
    }
    if (cover.encloses_payload != 0) return {};
    return {std::span(parcel.room.reserve(cover.payload_bytes), cover.payload_bytes)};
  } catch (...) {
    if (cover.errand == Errand::relay) throw;
    parcel.refusal = Error::current();
    return {};
  }
}

void Inlet::deliver(const Parcel::Pointer& parcel) {
  const Cover cover = parcel->envelope.cover();
  if (cover.errand == Errand::call && !parcel->refusal) return on_call_(parcel);
  if (cover.errand == Errand::relay) {
    const std::span<const int> further = parcel->envelope.header_as<int>();
    std::vector<int> targets(further.begin(), further.end());
    targets.push_back(rank_);
    outbox_.multicast(
        std::move(targets),
        {cover.address, static_cast<std::uint32_t>(cover.number), cover.author, cover.priority},
        parcel->payload(), {.payloads_owner = parcel});
  }
  answer(*parcel);
}

void Inlet::answer(const Parcel& parcel) {
  const std::uint64_t serial = parcel.envelope.cover().serial;
  if (!parcel.refusal) return owed_receipts_[parcel.sender].push_back(serial);
  const Cover cover{.errand = Errand::refusal,
                    .number = static_cast<std::int32_t>(parcel.refusal->fault()),
                    .serial = serial};
  reply(parcel.sender, cover, std::string_view(parcel.refusal->what()));
}

void Inlet::send_receipts() {
  for (const auto& [sender, serials] : std::exchange(owed_receipts_, {}))
    reply(sender, {.errand = Errand::receipts}, serials);
}

void Inlet::reply(int sender, const Cover& cover, const Input& header) const {
  const auto envelope = std::make_shared<Envelope>(cover, nullptr, header, Input());
  porter_.send(sender, porter_.own_tag(envelope_tag), envelope->bytes(),
               [envelope](const std::optional<Error>&) {});
}

}  // namespace copse::api
