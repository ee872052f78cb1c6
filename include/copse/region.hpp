// The symbolic buffers in which algorithms speak.
#pragma once

#include <cstddef>
#include <cstdint>

namespace copse {

// Each is a sequence of packed bytes, however the user's memory is laid out. The input is only
// read. `shared` is what this rank publishes in the current round (see schedule.hpp).
enum class Buffer : std::uint8_t { input, output, scratch, shared };

struct Run {
  std::size_t offset_bytes = 0;
  std::size_t bytes = 0;

  bool operator==(const Run&) const = default;
};

// `count` blocks from `first` on, round the ring: `width` in a row out of every `stride`.
struct BlockPattern {
  int first = 0;
  int count = 0;
  int stride = 1;
  int width = 1;
  bool by_node = false;  // counts blocks in the order of Nodes::by_node, not in that of the ranks

  bool operator==(const BlockPattern&) const = default;
};

// How often a run comes again, each time `stride_bytes` further on.
struct Repeats {
  std::size_t count = 0;
  std::size_t stride_bytes = 0;

  bool operator==(const Repeats&) const = default;
};

// A part of a buffer: one run of bytes, which may repeat, or two where it wraps round, or else a
// pattern of blocks.
struct Region {
  Buffer buffer = Buffer::output;
  Run run{};
  Run wrapped{};
  BlockPattern pattern{};
  Repeats repeats{};
  Run window{};  // unless it is empty, the region is only this part of all those bytes

  bool operator==(const Region&) const = default;

  bool is_one_run() const { return wrapped.bytes == 0 && pattern.count == 0 && repeats.count == 0; }

  // Both are of a single run. The first has it `times` in all.
  Region repeated(std::size_t times, std::size_t stride_bytes) const {
    return {.buffer = buffer, .run = run, .repeats = {times - 1, stride_bytes}};
  }
  Region slice(std::size_t offset_bytes, std::size_t bytes) const {
    return {buffer, {run.offset_bytes + offset_bytes, bytes}};
  }
};

}  // namespace copse
