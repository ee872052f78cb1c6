#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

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

  struct Entry {
    enum class Kind : std::uint8_t {
      frame,
      fragment,  // of a piece
      loan,      // of a piece, for its receiver to read from the sender's memory
      returned,  // the receiver has read the loan
      refused,   // it could not, and wants fragments
    };

    // A fragment starts on the cell's second cache line.
    static constexpr std::size_t fragment_offset_bytes = 48;

    std::span<const std::byte> frame() const { return filled(0); }
    std::span<const std::byte> fragment() const { return filled(fragment_offset_bytes); }
    std::span<const std::byte> filled(std::size_t offset_bytes) const {
      return std::span(contents).subspan(
          offset_bytes, std::min<std::size_t>(bytes, contents.size() - offset_bytes));
    }

    Kind kind;
    std::uint32_t bytes;
    std::uint32_t receive_id;  // of all but a frame
    // A packet of 8 bytes shares the sequence number's line.
    std::array<std::byte, fragment_offset_bytes + payload_bytes> contents;
  };

  // An empty inbox, in the state that it has after `entries` have passed through.
  explicit Inbox(std::uint64_t entries = 0) : tail_(entries), head_(entries) {}

  // Positions that one writer has to fill, and then to publish.
  struct Claim {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
  };

  // Up to `most` positions, and none if the inbox is full. The writer keeps `known_head`, from 0
  // on, so that it seldom has to fetch a line that the reader writes.
  Claim claim(std::uint64_t& known_head, std::uint64_t most) {
    Claim taken{tail_.load(std::memory_order_relaxed)};
    do {
      if (taken.first + most > known_head + cell_count)
        known_head = head_.load(std::memory_order_acquire);
      taken.end = std::min(taken.first + most, known_head + cell_count);
      if (taken.end <= taken.first) return {};
    } while (!tail_.compare_exchange_weak(taken.first, taken.end, std::memory_order_relaxed));
    return taken;
  }
  Entry& entry_at(std::uint64_t position) { return cells_[position % cell_count].entry; }
  void publish(std::uint64_t position) {
    cells_[position % cell_count].sequence.store(static_cast<std::uint32_t>(position + 1),
                                                 std::memory_order_release);
    doorbell_.ring();
  }

  // Has `fill` write one entry, unless the inbox is full.
  bool try_post(std::uint64_t& known_head, auto fill) {
    const auto [position, end] = claim(known_head, 1);
    if (position == end) return false;
    if (position + write_ahead < known_head + cell_count)
      prefetch_to_write(cells_[(position + write_ahead) % cell_count]);
    fill(entry_at(position));
    publish(position);
    return true;
  }

  // Null if the inbox is empty.
  const Entry* oldest() const {
    const std::uint64_t position = head_.load(std::memory_order_relaxed);
    const Cell& cell = cells_[position % cell_count];
    if (cell.sequence.load(std::memory_order_acquire) != static_cast<std::uint32_t>(position + 1))
      return nullptr;
    __builtin_prefetch(&cells_[(position + read_ahead) % cell_count]);
    return &cell.entry;
  }

  void drop_oldest() {
    head_.store(head_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  Doorbell& doorbell() { return doorbell_; }

 private:
  struct alignas(cache_line_bytes) Cell {
    // The low bits of one more than its position. The writer releases it, for the reader.
    std::atomic<std::uint32_t> sequence;
    Entry entry;
  };
  static_assert(offsetof(Cell, entry.contents) + Entry::fragment_offset_bytes == cache_line_bytes);

  // Prefetch distances. Cells lie too far apart for the hardware prefetcher, and a stream would
  // wait for each line in turn. The writer stays well clear of the reader (bench/point_to_point).
  static constexpr std::uint64_t write_ahead = 8;
  static constexpr std::uint64_t read_ahead = 2;

  // Compilers emit prefetchw only if -march names a processor that has it.
  static void prefetch_to_write(const Cell& cell) {
#ifdef __x86_64__
    asm volatile("prefetchw %0" : : "m"(cell.sequence));
#else
    __builtin_prefetch(&cell, 1);
#endif
  }

  alignas(false_sharing_bytes) std::atomic<std::uint64_t> tail_;  // only hands out positions
  // Released by the reader when it is done with an entry. A writer acquires it before reusing a
  // cell.
  alignas(false_sharing_bytes) std::atomic<std::uint64_t> head_;
  alignas(false_sharing_bytes) Doorbell doorbell_;
  alignas(false_sharing_bytes) std::array<Cell, cell_count> cells_;
};

}  // namespace copse::p2p
