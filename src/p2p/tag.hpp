#pragma once

#include <cstdint>

namespace copse::p2p {

// What a message is matched by: its communicator's context id, and a label. The labels of user,
// collective and internal tags never collide.
class Tag {
 public:
  // A user tag with this bit belongs to a service, which posts no receive in advance. So the
  // arrival of such a message is an event (see Endpoint::has_events).
  static constexpr std::uint32_t service_bit = std::uint32_t{1} << 31;

  // For the C++ API. Messages with one tag arrive in order, a receive may be longer than its
  // message, and it may have wildcards.
  static constexpr Tag user(std::uint64_t context, std::uint32_t tag) { return {context, tag}; }

  // A user tag for a message that is to look as if `author` had sent it.
  static constexpr Tag relayed(std::uint64_t context, std::uint32_t tag, int author) {
    return {context, (static_cast<std::uint64_t>(author) + 1) << 32 | tag};
  }

  // Names a single message between two ranks, whose length both know. So the receiver can send its
  // CTS before the RTS has arrived.
  static constexpr Tag collective(std::uint64_t context, std::uint64_t call, int round) {
    return {context, collective_bit | call << 31 | static_cast<std::uint32_t>(round)};
  }

  // A round with this bit belongs to a prelude, which is a short exchange before the call's own.
  static constexpr int prelude_bit = 1 << 30;

  // For copse's own control messages. They arrive in order as users' messages do, but have no
  // wildcards, and are not counted among the endpoint's packets.
  static constexpr Tag internal(std::uint64_t context) { return {context, internal_bit}; }

  constexpr Tag() = default;
  constexpr Tag(std::uint64_t context, std::uint64_t label) : context_(context), label_(label) {}

  constexpr std::uint64_t context() const { return context_; }
  constexpr std::uint64_t label() const { return label_; }
  constexpr bool is_collective() const { return (label_ & collective_bit) != 0; }
  constexpr bool is_users() const { return label_ < internal_bit; }
  constexpr bool is_services() const { return is_users() && (label_ & service_bit) != 0; }

  // Whether two collective tags are both of one call, or both of its prelude.
  constexpr bool is_of_same_call(Tag other) const {
    return context_ == other.context_ && (label_ ^ other.label_) < prelude_bit;
  }

  // These two apply only to a user tag.
  constexpr std::uint32_t number() const { return static_cast<std::uint32_t>(label_); }
  constexpr int author_or(int sender) const {
    return label_ >> 32 == 0 ? sender : static_cast<int>(label_ >> 32) - 1;
  }

  bool operator==(const Tag&) const = default;

 private:
  static constexpr std::uint64_t collective_bit = std::uint64_t{1} << 63;
  static constexpr std::uint64_t internal_bit = std::uint64_t{1} << 62;

  std::uint64_t context_ = 0;
  std::uint64_t label_ = 0;
};

}  // namespace copse::p2p
