// What one courier sends another. A parcel is an envelope and, unless that encloses it, a payload
// that follows as a message of its own:
//
//   cover | the layout of a place in a segment | header | payload, if it is short
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "copse/data.hpp"
#include "p2p/tag.hpp"

namespace copse::api {

enum class Errand : std::uint8_t {
  put,
  get,       // its payload goes the other way
  call,      // an active message
  relay,     // a tagged message for the receiver, and for the ranks that the header lists
  receipts,  // the header lists parcels that have been dealt with
  refusal,   // of one parcel. The header says why
};

struct Cover {
  Errand errand = Errand::put;
  std::uint8_t priority = 0;
  std::int16_t encloses_payload = 0;
  std::int32_t number = 0;  // a call's handler, a relay's tag, or a refusal's fault
  std::int32_t author = 0;  // of a call, its rank in the world, and of a relay, that in the job
  std::uint32_t layout_words = 0;
  std::uint64_t serial = 0;
  std::uint64_t address = 0;  // a segment's serial, or a relay's context
  std::uint64_t header_bytes = 0;
  std::uint64_t payload_bytes = 0;
};

static_assert(sizeof(Cover) == 48, "no padding goes on the wire");

// In the couriers' own context. Each kind is received in the order in which it was sent.
constexpr std::uint32_t envelope_tag = p2p::Tag::service_bit;
constexpr std::uint32_t payload_tag = 1;
constexpr std::uint32_t reply_tag = 2;

class Envelope {
 public:
  // It completes the cover. `place` may be null.
  Envelope(Cover cover, const Layout* place, const Input& header, const Input& payload);
  // To be received into, and then checked.
  explicit Envelope(std::size_t bytes) : bytes_(bytes) {}
  void check() const;

  // How much of a payload without a place fits beside such a header.
  static std::size_t room_bytes(std::size_t header_bytes);

  std::span<std::byte> bytes() { return bytes_; }
  Cover cover() const { return load<Cover>(bytes_.data()); }
  bool has_place() const { return cover().layout_words > 0; }
  Layout place() const;
  std::span<const std::byte> header() const;
  // Empty unless it is enclosed.
  std::span<const std::byte> payload() const;

  template <Plain T>
  std::span<const T> header_as() const {
    return {reinterpret_cast<const T*>(header().data()), header().size() / sizeof(T)};
  }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace copse::api
