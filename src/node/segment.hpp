#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "copse/arithmetic.hpp"
#include "node/loan.hpp"

namespace copse::node {

// Counts the rounds of all calls on a communicator, from 1. All ranks of the node count alike.
using Stamp = std::uint64_t;

// Where a rank announces its publication of one round. It is one cache line, and lies apart from
// the next (4% on bench/race).
struct alignas(false_sharing_bytes) Slot {
  static constexpr std::size_t inline_bytes = 48;

  // The data if it fits, and otherwise its offset in the rank's arena, or 0 for a traded chunk.
  std::array<std::byte, inline_bytes> payload;
  std::uint64_t label;  // the rank's view of the call, which readers compare with theirs
  // Twice the stamp, plus one if the data is inline. Released last; readers acquire it.
  std::atomic<std::uint64_t> sequence;
};
static_assert(offsetof(Slot, sequence) + sizeof(std::uint64_t) == cache_line_bytes);

// What one rank shows to the others of one communicator. Only that rank writes it, but for
// `holders`.
struct Segment {  // NOLINT(clang-analyzer-optin.performance.Padding): `finished` has its own line
  static constexpr std::size_t slot_count = 64;

  // These two make a chain of the Directory. The key is released after the segment is cleared.
  std::atomic<std::uint64_t> key;
  std::atomic<std::uint64_t> next_offset_bytes;
  // The other ranks that may still look at it. Each releases its share, and the owner acquires
  // zero.
  std::atomic<int> holders;
  // Of the rank's TradedChunks, or 0. They are freed with the segment. Released once they exist.
  std::atomic<std::uint64_t> chunks_offset_bytes;
  Recall recall;  // of the loans of the rank's last call
  // The rank reads no more publications with a lower stamp. Released after its last access; a
  // writer acquires it before it reuses a slot or a part of its ring buffer.
  alignas(false_sharing_bytes) std::atomic<Stamp> finished;
  std::array<Slot, slot_count> slots;
};

}  // namespace copse::node
