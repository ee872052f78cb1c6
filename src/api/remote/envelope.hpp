// The wire format of remote operations. An operation is one message, the envelope. A payload that
// does not fit into the envelope follows as a second message. An envelope holds:
//
//   wire header | layout of a place in a segment | the operation's header | payload, if it is short
//
// A place that is one run has its offset as its only word. Any other is encoded by Layout.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "base/scratch.hpp"
#include "copse/data.hpp"
#include "p2p/tag.hpp"

namespace copse::api {

enum class Opcode : std::uint8_t {
  put,
  get,             // the payload goes from the target to the origin
  active_message,  // runs a handler on the target
  relay,           // a tagged message for the target, and for the ranks in the header
  post,            // an empty tagged message for the target
  acks,            // the header lists the sequence numbers of finished operations
  nack,            // one operation has failed, and the header has the error's text
};

struct WireHeader {
  Opcode opcode = Opcode::put;
  std::uint8_t priority = 0;
  std::uint8_t encloses_payload = 0;
  std::uint8_t ack_can_wait = 0;  // until the target has nothing else to do
  std::int32_t number = 0;        // an active message's handler, a relay's tag, or a nack's fault
  std::int32_t author = 0;  // an active message's sender in the world, or a relay's in the job
  std::uint32_t layout_words = 0;
  std::uint64_t sequence = 0;  // by which an ack names the operation. 0 if it needs none
  std::uint64_t address = 0;   // a segment's serial, or a relay's context id
  std::uint64_t header_bytes = 0;
  std::uint64_t payload_bytes = 0;
};

static_assert(sizeof(WireHeader) == 48, "no padding goes on the wire");

// Tags within the context id of RemoteOps. Messages with one tag are received in the order of
// sending, which is what pairs a payload or a get's reply with its envelope.
constexpr std::uint32_t envelope_tag = p2p::Tag::service_bit;
constexpr std::uint32_t payload_tag = 1;
constexpr std::uint32_t reply_tag = 2;

class Envelope {
 public:
  // For sending. Fills in the lengths in `wire`. `place` is null if no segment is addressed.
  Envelope(WireHeader wire, const Layout* place, const Input& header, const Input& payload);
  // For receiving. Call check() once the bytes are there.
  explicit Envelope(Scratch bytes) : bytes_(std::move(bytes)) {}
  void check() const;

  // The longest payload that is enclosed beside a header of this length, if there is no place.
  static std::size_t room_bytes(std::size_t header_bytes);
  // False for a place with gaps, whose encoding may have any length.
  static bool is_sure_to_enclose(const Layout* place, const Input& header, const Input& payload);

  std::span<std::byte> bytes() const { return {bytes_.data(), bytes_.capacity_bytes()}; }
  WireHeader wire_header() const { return load<WireHeader>(bytes_.data()); }
  bool has_place() const { return wire_header().layout_words > 0; }
  bool encloses_payload() const { return wire_header().encloses_payload != 0; }
  Layout place() const;
  std::span<const std::byte> header() const;
  // Empty unless the payload is enclosed.
  std::span<const std::byte> payload() const;

  template <Plain T>
  std::span<const T> header_as() const {
    return {reinterpret_cast<const T*>(header().data()), header().size() / sizeof(T)};
  }

 private:
  Scratch bytes_;
};

}  // namespace copse::api
