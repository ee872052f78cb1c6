// Who gets a driver's receives when they are scarce.
#include "support/checks.hpp"
#include "support/mock_driver.hpp"

namespace copse::test {
namespace {

// It has room for one piece. A poll completes that, and then delivers the offers.
struct NarrowDriver final : MockDriver {
  std::vector<p2p::Header> offers;
  std::vector<std::uint64_t> granted_labels;
  std::optional<p2p::Piece> expected;

  Limits limits() const override { return {.piece_bytes = kib, .expected_pieces = 1}; }

  Posted send_frame(int /*peer*/, std::span<const p2p::Outgoing> packets) override {
    granted_labels.push_back(packets.front().header.label);
    return {1};
  }

  std::optional<std::uint32_t> expect_piece(const p2p::Piece& piece) override {
    if (expected) return {};
    expected = piece;
    return 0;
  }

  bool poll(Listener& listener) override {
    if (const auto piece = std::exchange(expected, {})) listener.on_piece_received(*piece);
    listener.on_frame(as_bytes(std::span(offers)));
    offers.clear();
    return true;
  }
};

}  // namespace

TEST_CASE("a new message does not take the room that an older one has been waiting for") {
  auto owned = std::make_unique<NarrowDriver>();
  NarrowDriver& driver = *owned;
  p2p::Endpoint endpoint = endpoint_over(std::move(owned));
  std::array<p2p::Transfer, 3> receives;
  std::array<std::byte, 100> room{};
  for (std::uint32_t tag = 0; p2p::Transfer & receive : receives) {
    receive.tag = p2p::Tag::user(0, tag++);
    receive.data.append({room.data(), room.size()});
    endpoint.receive(receive);
  }
  const auto offer = [&](std::uint64_t tag) {
    driver.offers.push_back({.kind = p2p::PacketKind::offer, .label = tag, .bytes = room.size()});
  };
  offer(0);
  offer(1);
  endpoint.poll();
  offer(2);
  for (int poll = 0; poll < 3; ++poll) endpoint.poll();
  CHECK(driver.granted_labels == std::vector<std::uint64_t>{0, 1, 2});
  CHECK(std::ranges::all_of(receives, &p2p::Transfer::is_done));
}

}  // namespace copse::test
