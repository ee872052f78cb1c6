#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/waiting.hpp"
#include "copse/arithmetic.hpp"

namespace copse::coll::shm {

// What one rank shows to the others of one communicator. Only that rank writes its slots and
// `finished`, and also its chunks, except in a pair and where a reader hands lines back (see
// Channel).
//
// The collectives go in rounds, which all ranks number alike. In a round a rank may publish one
// piece of data: in the round's slot if it fits, and otherwise in the round's chunk.
struct SharedSegment {
  static constexpr std::size_t inline_bytes = 56;
  static constexpr std::uint64_t slot_count = 64;
  // Four times as many chunks gain only 2% (bench/race).
  static constexpr std::size_t chunk_bytes = 16 * kib;
  static constexpr std::uint64_t chunk_count = 16;

  // A slot is one cache line, and lies apart from the next (4% on bench/race).
  struct alignas(false_sharing_bytes) Slot {
    std::array<std::byte, inline_bytes> payload;
    // Names the round and the call. Released after the piece is written; readers acquire it.
    std::atomic<std::uint64_t> sequence;
  };

  // This rank reads and writes nothing more of earlier rounds. Released after its last access; a
  // writer acquires it before it reuses a slot or a chunk.
  alignas(false_sharing_bytes) std::atomic<std::uint64_t> finished;
  // Ranks that still use the shared segment. Each releases its share, and the next claim acquires
  // zero.
  alignas(false_sharing_bytes) std::atomic<int> holders;
  // All ranks use the doorbell of rank 0's segment.
  alignas(false_sharing_bytes) Doorbell doorbell;
  alignas(false_sharing_bytes) std::array<Slot, slot_count> slots;
  alignas(4 * kib) std::array<std::byte, chunk_bytes * chunk_count> chunks;
};

static_assert(offsetof(SharedSegment::Slot, sequence) + sizeof(std::uint64_t) == cache_line_bytes);

}  // namespace copse::coll::shm
