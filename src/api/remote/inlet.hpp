#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "api/remote/outbox.hpp"
#include "api/remote/segments.hpp"
#include "base/scratch.hpp"

namespace copse::api {

// One that has come, or is coming.
struct Parcel {
  using Pointer = std::shared_ptr<Parcel>;

  Parcel(int from, std::size_t envelope_bytes) : sender(from), envelope(envelope_bytes) {}

  // Of one without a place.
  std::span<const std::byte> payload() const {
    return room.data() != nullptr ? std::span(room.data(), room.capacity_bytes())
                                  : envelope.payload();
  }

  int sender;
  Envelope envelope;
  bool has_envelope = false;
  Scratch room;  // for a payload that has no other
  std::optional<Error> refusal;
};

// Receives parcels, does what they ask, and answers them. Each sender has a lane, in which a parcel
// waits until the last one's payload has moved. That takes no call of any program's, so a lane
// never stays blocked. For one thread at a time.
class Inlet : Immovable {
 public:
  // `on_call` gets each active message that is whole, and owes it an answer.
  Inlet(const Porter& porter, Outbox& outbox, const Segments& segments, int rank,
        std::function<void(Parcel::Pointer)> on_call)
      : porter_(porter),
        outbox_(outbox),
        segments_(segments),
        rank_(rank),
        on_call_(std::move(on_call)) {}

  void take_envelopes();

  // A refusal goes at once, and receipts with the next call of the second.
  void answer(const Parcel& parcel);
  void send_receipts();

 private:
  struct Lane {
    std::deque<Parcel::Pointer> parcels;
    bool is_moving_payload = false;
    bool is_advancing = false;
  };

  // Where a payload is to be written or read.
  struct Spot {
    Input memory;
    Segments::Lease lease;
  };

  void advance(Lane& lane);
  void open(Lane& lane, const Parcel::Pointer& parcel);
  Spot find_spot(Parcel& parcel) const;
  void deliver(const Parcel::Pointer& parcel);
  void reply(int sender, const Cover& cover, const Input& header) const;

  const Porter& porter_;
  Outbox& outbox_;
  const Segments& segments_;
  int rank_;
  std::function<void(Parcel::Pointer)> on_call_;
  std::unordered_map<int, Lane> lanes_;
  std::map<int, std::vector<std::uint64_t>> owed_receipts_;
};

}  // namespace copse::api
