// Links whose buffers take every frame, whether or not the peer reads.
#include "p2p/pace.hpp"

#include <deque>
#include <random>

#include "support/checks.hpp"
#include "support/mock_driver.hpp"

namespace copse::test {
namespace {

using Frames = std::deque<std::vector<std::byte>>;

// A poll reads one frame.
struct BottomlessDriver final : MockDriver {
  Frames& in;
  Frames& out;

  BottomlessDriver(Frames& incoming, Frames& outgoing) : in(incoming), out(outgoing) {}

  Limits limits() const override { return {.payload_bytes = 8, .hides_stalls = true}; }

  Posted send_frame(int /*peer*/, std::span<const p2p::Outgoing> packets) override {
    const p2p::Filling filling = p2p::fill_frame(out.emplace_back(kib), packets);
    out.back().resize(filling.bytes);
    return {filling.packets};
  }

  bool poll(Listener& listener) override {
    if (in.empty()) return false;
    listener.on_frame(in.front());
    in.pop_front();
    return true;
  }
};

struct Pair {
  std::array<Frames, 2> unread;  // by each rank
  std::deque<p2p::Transfer> sends;
  std::array<p2p::Endpoint, 2> ranks{
      endpoint_over(std::make_unique<BottomlessDriver>(unread[0], unread[1]), 0),
      endpoint_over(std::make_unique<BottomlessDriver>(unread[1], unread[0]), 1)};

  void send_from(int rank, p2p::Tag tag = p2p::Tag::user(0, 0)) {
    p2p::Transfer& transfer = sends.emplace_back();
    transfer.peer = 1 - rank;
    transfer.tag = tag;
    ranks[rank].send(transfer);
  }
  std::size_t done_sends() const { return std::ranges::count_if(sends, &p2p::Transfer::is_done); }
  void run_until_quiet() {
    while (ranks[0].poll() || ranks[1].poll()) {
    }
  }
};

}  // namespace

TEST_CASE("a peer that reads nothing gets 64 frames, and the rest together once it reads") {
  Pair pair;
  for (int i = 0; i < 80; ++i) pair.send_from(0);
  CHECK_FALSE(pair.ranks[0].poll());
  CHECK(pair.done_sends() == 64);
  pair.run_until_quiet();
  CHECK(pair.done_sends() == 80);
  CHECK(pair.ranks[0].counters().frames_sent == 65);
  CHECK(pair.ranks[1].counters().frames_sent == 2);
}

TEST_CASE("a conversation needs no answers of its own") {
  Pair pair;
  for (int i = 0; i < 400; ++i) {
    pair.send_from(i % 2);
    pair.run_until_quiet();
  }
  for (p2p::Endpoint& rank : pair.ranks) CHECK(rank.counters().frames_sent == 200);
}

TEST_CASE("collectives do not wait for answers") {
  Pair pair;
  for (int call = 0; call < 400; ++call) pair.send_from(0, p2p::Tag::collective(0, call, 0));
  CHECK(pair.done_sends() == 400);
}

TEST_CASE("ranks that flood each other in any order never wait for each other") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    Pair pair;
    for (int burst = 0; burst < 10; ++burst) {
      const int rank = static_cast<int>(random() % 2);
      for (auto polls = random() % 80; polls > 0; --polls) pair.ranks[random() % 2].poll();
      for (auto sends = random() % 100; sends > 0; --sends)
        pair.send_from(rank, random() % 4 == 0 ? p2p::Tag::internal(0) : p2p::Tag::user(0, 0));
    }
    pair.run_until_quiet();
    INFO("seed ", seed);
    REQUIRE(pair.done_sends() == pair.sends.size());
  }
}

}  // namespace copse::test
