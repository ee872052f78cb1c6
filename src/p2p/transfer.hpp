#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/pinned.hpp"
#include "datav/datav.hpp"

namespace copse::p2p {

// Each communicator has a context, and in it users' tags and collectives' tags never meet.
class Tag {
 public:
  // Messages with one user tag arrive in order, and a receive may be longer than its message.
  static constexpr Tag user(std::uint64_t context, std::uint32_t tag) { return {context, tag}; }

  // Names a single message between two ranks, whose length both know. That lets the receiver ask
  // for it before the sender has offered it.
  static constexpr Tag collective(std::uint64_t context, std::uint64_t call, int round) {
    return {context, collective_bit | call << 31 | static_cast<std::uint32_t>(round)};
  }

  constexpr Tag() = default;
  constexpr Tag(std::uint64_t context, std::uint64_t label) : context_(context), label_(label) {}

  constexpr std::uint64_t context() const { return context_; }
  constexpr std::uint64_t label() const { return label_; }
  constexpr bool is_collective() const { return (label_ & collective_bit) != 0; }

  bool operator==(const Tag&) const = default;

 private:
  static constexpr std::uint64_t collective_bit = std::uint64_t{1} << 63;

  std::uint64_t context_ = 0;
  std::uint64_t label_ = 0;
};

// One send or receive. The caller fills in the public part and keeps the object alive and
// untouched until it is done or the endpoint has failed. It may then be used again.
class Transfer : Pinned {
 public:
  int peer = 0;  // a rank of the job
  Tag tag;
  datav::Datav data;

  // Pairs with the endpoint's last store, so the data is visible once this is true.
  bool is_done() const { return done_.load(std::memory_order_acquire); }

  // Of a finished receive: how long the message was. What did not fit was dropped.
  std::size_t message_bytes() const { return message_bytes_; }
  bool is_truncated() const { return message_bytes_ > data.bytes(); }

 private:
  friend class Endpoint;

  std::atomic<bool> done_{true};
  int unsettled_ = 0;  // packets, matches and bulk data that it still waits for
  std::size_t message_bytes_ = 0;
  std::size_t bulk_bytes_ = 0;  // to be moved in pieces
  std::size_t moved_bytes_ = 0;
  std::uint32_t serial_ = 0;
  bool granted_early_ = false;
};

}  // namespace copse::p2p
