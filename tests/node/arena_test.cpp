#include "node/arena.hpp"

#include <array>

#include "node/ring_buffer.hpp"
#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("a peer sees blocks of any length, however far the file has grown since it was mapped") {
  node::Arena writer(1);
  node::Arena reader(2);
  const std::array<node::Arena::Peer, 2> peers{
      {{0, node::FileOwner::here(1), writer.descriptor()},
       {1, node::FileOwner::here(2), reader.descriptor()}}};
  writer.attach(peers, 0);
  reader.attach(peers, 1);
  std::vector<std::pair<const std::byte*, std::size_t>> seen;
  for (const std::size_t bytes : {100UL, 5 * mib, 3 * mib, 100UL, 20 * mib, 300 * kib}) {
    const node::Block block = writer.allocate(bytes);
    std::fill_n(writer.own(block.offset_bytes), bytes, static_cast<std::byte>(seen.size() + 1));
    seen.emplace_back(reader.of(0, block.offset_bytes), bytes);
  }
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const auto [data, bytes] = seen[i];
    CHECK(std::count(data, data + bytes, static_cast<std::byte>(i + 1)) == bytes);
  }
}

TEST_CASE("a freed block is used again, and a long one gives its memory back meanwhile") {
  node::Arena arena(1);
  for (const std::size_t bytes : {10 * kib, mib}) {
    const node::Block block = arena.allocate(bytes);
    *arena.own(block.offset_bytes) = std::byte{1};
    arena.free(block);
    CHECK(arena.allocate(bytes).offset_bytes == block.offset_bytes);
    CHECK((*arena.own(block.offset_bytes) == std::byte{0}) == (bytes == mib));
  }
}

TEST_CASE(
    "a publication never waits for the one before it, and knows all that it would overwrite") {
  for (const std::size_t ring_bytes : {8 * kib, node::RingBuffer::most_bytes}) {
    node::RingBuffer ring({0, ring_bytes});
    std::vector<node::Stamp> writers(ring_bytes);
    for (node::Stamp stamp = 2; stamp < 2000; ++stamp) {
      const std::size_t bytes = 1 + mix(0, stamp) % (ring_bytes >> (1 + stamp % 7));
      const std::size_t offset = ring.next_place(bytes);
      REQUIRE(offset + bytes <= ring_bytes);
      const auto place = std::span(writers).subspan(offset, bytes);
      REQUIRE(ring.last_use(offset, bytes) >= std::ranges::max(place));
      REQUIRE(ring.last_use(offset, bytes) < stamp - 1);
      ring.occupy(offset, bytes, stamp);
      std::ranges::fill(place, stamp);
    }
  }
}

}  // namespace copse::test
