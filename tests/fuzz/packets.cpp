// Frames from a peer, for an endpoint that has sends and receives of every kind under way.
#include <array>
#include <vector>

#include "fuzz/fuzzer.hpp"
#include "support/mock_driver.hpp"

namespace copse::fuzz {
namespace {

// Each poll delivers one frame of the input, whose first byte is its length, and all open pieces.
class Wire final : public p2p::Driver {
 public:
  explicit Wire(std::string_view& input) : input_(input) {}

  Limits limits() const override {
    return {.payload_bytes = 64, .piece_bytes = 100, .expected_pieces = 4, .hides_stalls = true};
  }

  Posted send_frame(int /*peer*/, std::span<const p2p::Outgoing> packets) override {
    std::array<std::byte, 256> frame{};
    return {p2p::fill_frame(frame, packets).packets};
  }

  std::optional<std::uint32_t> expect_piece(const p2p::Piece& piece) override {
    expected_.push_back(piece);
    return 1;
  }
  void send_piece(const p2p::Piece& piece, std::uint32_t /*receive_id*/) override {
    sent_.push_back(piece);
  }

  bool poll(Listener& listener) override {
    const std::string_view text = input_.substr(1, static_cast<unsigned char>(input_.front()));
    input_.remove_prefix(1 + text.size());
    const std::vector<char> frame(text.begin(), text.end());  // so that a read beyond it is seen
    listener.on_frame(std::as_bytes(std::span(frame)));
    std::array<std::byte, 100> data{};
    for (const p2p::Piece& piece : std::exchange(expected_, {})) {
      piece.transfer->data.unpack(piece.offset_bytes, piece.bytes, data.data());
      listener.on_piece_received(piece);
    }
    for (const p2p::Piece& piece : std::exchange(sent_, {})) {
      piece.transfer->data.pack(piece.offset_bytes, piece.bytes, data.data());
      listener.on_piece_sent(piece);
    }
    return true;
  }

 private:
  std::string_view& input_;
  std::vector<p2p::Piece> expected_;
  std::vector<p2p::Piece> sent_;
};

struct Posting {
  std::vector<std::byte> memory;
  p2p::Transfer transfer;
};

}  // namespace

void try_input(std::string_view input) {
  std::deque<Posting> postings;
  p2p::Endpoint endpoint = test::endpoint_over(std::make_unique<Wire>(input));
  const auto post_all = [&] {
    for (std::uint32_t kind = 0; kind < 8; ++kind) {
      const bool is_long = (kind & 1) != 0;
      auto& [memory, transfer] = postings.emplace_back();
      memory.resize(is_long ? 250 : 8);
      transfer.peer = 1;
      transfer.tag = (kind & 2) != 0 ? p2p::Tag::user(0, kind & 1)
                                     : p2p::Tag::collective(0, postings.size(), 0);
      transfer.data.append({memory.data(), memory.size()});
      (kind & 4) != 0 ? endpoint.send(transfer) : endpoint.receive(transfer);
    }
  };
  post_all();
  while (!input.empty()) endpoint.poll();
  post_all();  // these meet what has been kept
  input = {"\0\0\0", 3};
  while (!input.empty()) endpoint.poll();
  endpoint.cancel_all();
}

}  // namespace copse::fuzz
