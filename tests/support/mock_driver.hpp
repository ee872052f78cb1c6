#pragma once

#include <memory>
#include <vector>

#include "p2p/endpoint.hpp"

namespace copse::test {

// A driver whose link is always busy, unless a test overrides that.
struct MockDriver : p2p::Driver {
  Limits limits() const override { return {}; }
  Posted send_frame(int /*peer*/, std::span<const p2p::Outgoing> /*packets*/) override {
    return {};
  }
  std::optional<std::uint32_t> expect_piece(const p2p::Piece& /*piece*/) override { return {}; }
  void send_piece(const p2p::Piece& /*piece*/, std::uint32_t /*receive_id*/) override {}
};

// The endpoint of one rank in a job of two.
inline p2p::Endpoint endpoint_over(std::unique_ptr<p2p::Driver> driver, int rank = 0) {
  return {rank, std::make_shared<const Nodes>(std::vector{0, 0}), std::move(driver)};
}

}  // namespace copse::test
