#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "node/arena.hpp"
#include "node/segment.hpp"

namespace copse::node {

// Places one rank's publications one after another in a block, round and round. Each is aligned to
// its length, rounded up to a power of two. So two in a row never overlap, if both fit. None shares
// a page with another, whose lines a reader's prefetcher would take from the writer.
class RingBuffer {
 public:
  static constexpr std::size_t page_bytes = 4 * kib;
  static constexpr std::size_t most_bytes = 64 * page_bytes;

  RingBuffer() = default;
  // The length of `block` is a power of two.
  explicit RingBuffer(Block block) : block_(block) {}

  // What a publication takes of the block.
  static std::size_t room_for(std::size_t bytes) {
    return std::bit_ceil(std::max(bytes, page_bytes));
  }

  const Block& block() const { return block_; }
  bool fits(std::size_t bytes) const { return bytes <= block_.bytes / 2; }

  // The offset in the block of the next publication, or of a later one if those between are as
  // long.
  std::size_t next_place(std::size_t bytes, std::size_t between = 0) const {
    const std::size_t room = room_for(bytes);
    return (end_bytes_ + (between + 1) * room - 1) & -room & (block_.bytes - 1);
  }

  // The latest publication that lies in the way of this one.
  Stamp last_use(std::size_t offset_bytes, std::size_t bytes) const {
    Stamp latest = 0;
    for (std::size_t at = offset_bytes; at < offset_bytes + bytes; at += page_bytes)
      latest = std::max(latest, stamps_[at / page_bytes]);
    return latest;
  }

  void occupy(std::size_t offset_bytes, std::size_t bytes, Stamp stamp) {
    end_bytes_ = offset_bytes + bytes;
    for (std::size_t at = offset_bytes; at < end_bytes_; at += page_bytes)
      stamps_[at / page_bytes] = stamp;
  }

 private:
  Block block_;
  std::size_t end_bytes_ = 0;                            // of the last publication
  std::array<Stamp, most_bytes / page_bytes> stamps_{};  // of the last one in each page
};

}  // namespace copse::node
