#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/error.hpp"

namespace copse::p2p {

// What a rank tells the others out of band, since it must arrive even if messages no longer do.
struct Alert {
  enum class Kind : std::uint8_t {
    hello,    // the first on a connection, which names the sender's host
    goodbye,  // the sender is about to end in good order
    ended,    // `rank` has ended without a goodbye
    silent,   // the machine of `rank` does not answer
    failed,   // `rank` can move no more messages
    revoked,  // a collective has failed on `rank`
  };
  using HostName = std::array<char, 64>;

  // Makes a `failed` or `revoked` alert.
  static Alert of(Kind kind, int rank, const Error& cause) {
    Alert alert{.kind = kind, .fault = cause.fault(), .rank = rank};
    std::string_view(cause.what()).copy(alert.cause.data(), alert.cause.size() - 1);
    return alert;
  }
  Error error() const {
    return {fault, fmt::format("a collective has failed on rank {}: {}", rank, cause.data())};
  }

  Kind kind = Kind::goodbye;
  Fault fault = Fault::transport;
  std::array<char, 2> padding{};
  std::int32_t rank = 0;
  HostName host{};
  std::uint64_t context = 0;  // this and `first_call` are set only in a revocation
  std::uint64_t first_call = 0;
  std::array<char, 232> cause{};
};

}  // namespace copse::p2p
