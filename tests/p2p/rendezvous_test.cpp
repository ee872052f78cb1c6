// Who gets a driver's receives when they are scarce.
#include "support/checks.hpp"
#include "support/mock_driver.hpp"

namespace copse::test {
namespace {

// A driver with room for one piece. A poll completes that piece, and then delivers the RTS packets.
struct NarrowDriver final : MockDriver {
  std::vector<p2p::Header> rts_packets;
  std::vector<std::uint64_t> cts_labels;
  std::optional<p2p::Piece> expected;

  Limits limits() const override { return {.piece_bytes = kib, .expected_pieces = 1}; }

  Posted send_frame(int /*peer*/, std::span<const p2p::Outgoing> packets) override {
    cts_labels.push_back(packets.front().header.label);
    return {1};
  }

  std::optional<std::uint32_t> expect_piece(const p2p::Piece& piece) override {
    if (expected) return {};
    expected = piece;
    return 0;
  }

  bool poll(Listener& listener) override {
    if (const auto piece = std::exchange(expected, {})) listener.on_piece_received(*piece);
    listener.on_frame(as_bytes(std::span(rts_packets)));
    rts_packets.clear();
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
  const auto send_rts = [&](std::uint64_t tag) {
    driver.rts_packets.push_back(
        {.kind = p2p::PacketKind::rts, .label = tag, .bytes = room.size()});
  };
  send_rts(0);
  send_rts(1);
  endpoint.poll();
  send_rts(2);
  for (int poll = 0; poll < 3; ++poll) endpoint.poll();
  CHECK(driver.cts_labels == std::vector<std::uint64_t>{0, 1, 2});
  CHECK(std::ranges::all_of(receives, &p2p::Transfer::is_done));
}

}  // namespace copse::test
