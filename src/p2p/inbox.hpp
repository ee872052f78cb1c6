#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/waiting.hpp"
#include "copse/arithmetic.hpp"
#include "p2p/packet.hpp"

namespace copse::p2p {

// A bounded queue in shared memory that any rank writes and its owner reads. All-zero bytes are an
// empty one. Writers claim positions in order, and position n uses cell n % cell_count.
class Inbox {
 public:
  static constexpr std::size_t payload_bytes = 8 * kib;
  static constexpr std::uint64_t cell_count = 64;

  struct Letter {
    std::uint32_t bytes;
    bool is_fragment;  // of a piece, whose ticket is in the header
    Header header;
    std::array<std::byte, payload_bytes> payload;  // its first word shares the header's line
  };

  // Has `fill` write a letter, unless the inbox is full.
  bool try_post(auto fill) {
    std::uint64_t position = tail_.load(std::memory_order_relaxed);
    for (;;) {
      Cell& cell = cells_[position % cell_count];
      if (cell.turn.load(std::memory_order_acquire) < writer_turn(position)) return false;
      if (tail_.compare_exchange_weak(position, position + 1, std::memory_order_relaxed)) {
        fill(cell.letter);
        cell.turn.store(writer_turn(position) + 1, std::memory_order_release);
        doorbell_.ring();
        return true;
      }
    }
  }

  // Shows `read` the oldest letter, if there is one, and then frees its cell.
  bool try_take(auto read) {
    Cell& cell = cells_[head_ % cell_count];
    if (cell.turn.load(std::memory_order_acquire) != writer_turn(head_) + 1) return false;
    read(static_cast<const Letter&>(cell.letter));
    cell.turn.store(writer_turn(head_++) + 2, std::memory_order_release);
    return true;
  }

  Doorbell& doorbell() { return doorbell_; }

 private:
  struct alignas(cache_line_bytes) Cell {
    // Even while the cell is a writer's and odd while it is the reader's. Each side releases it
    // when done with the letter, and the other acquires it.
    std::atomic<std::uint64_t> turn;
    Letter letter;
  };

  static std::uint64_t writer_turn(std::uint64_t position) { return position / cell_count * 2; }

  alignas(false_sharing_bytes) std::atomic<std::uint64_t> tail_;  // only hands out positions
  alignas(false_sharing_bytes) std::uint64_t head_;               // the owner's alone
  alignas(false_sharing_bytes) Doorbell doorbell_;
  alignas(false_sharing_bytes) std::array<Cell, cell_count> cells_;
};

}  // namespace copse::p2p
