#include "p2p/shm_driver.hpp"

#include <string>

#include "bare_driver.hpp"
#include "support/arena_arrays.hpp"
#include "support/checks.hpp"
#include "support/lone_rank.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// A rank sends itself a piece from a shared array.
struct LentPiece final : p2p::Driver::Listener {
  static constexpr std::size_t bytes = 3 * mib;

  LentPiece() {
    allocate_from(rank.memory.arena());
    sent.assign(bytes, 's');
    send.data.append({sent.data(), bytes});
    receive.data.append({room.data(), bytes});
    driver.send_piece({&send, 0, bytes}, driver.expect_piece({&receive, 0, bytes}).value_or(0));
  }

  bool on_frame(std::span<const std::byte> /*frame*/) override { return true; }
  void on_packet_sent(p2p::Transfer& /*owner*/) override {}
  void on_piece_sent(const p2p::Piece& /*piece*/) override { events += "sent "; }
  void on_piece_received(const p2p::Piece& /*piece*/) override { events += "received "; }

  LoneRank rank;
  p2p::ShmDriver driver{rank.memory, rank.placement};
  ArenaArray sent{&arena_resource};
  std::string room = std::string(bytes, 'r');
  p2p::Transfer send;
  p2p::Transfer receive;
  std::string events;
};

}  // namespace

TEST_CASE("a lent piece is read a part at a time, and is sent only once it has been received") {
  on_ranks(1, [](const p2p::Bootstrap&) {
    LentPiece piece;
    piece.driver.poll(piece);
    piece.driver.poll(piece);
    CHECK(piece.room.find('r') == mib);
    while (piece.driver.poll(piece)) {
    }
    CHECK(piece.events == "received sent ");
    CHECK(piece.room.find('r') == std::string::npos);
  });
}

TEST_CASE("a loan that its sender has recalled is refused") {
  on_ranks(1, [](const p2p::Bootstrap&) {
    LentPiece piece;
    piece.driver.poll(piece);
    piece.driver.abandon();
    piece.driver.poll(piece);
    const p2p::Inbox::Entry* const answer = piece.rank.memory.own_header().inbox.oldest();
    CHECK((answer != nullptr && answer->kind == p2p::Inbox::Entry::Kind::refused));
    CHECK(piece.events.empty());
  });
}

}  // namespace copse::test
