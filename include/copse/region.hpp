// The symbolic buffers in which algorithms speak.
#pragma once

#include <cstddef>
#include <cstdint>

namespace copse {

// Each is a sequence of packed bytes, however the user's memory is laid out. The input is only
// read.
enum class Buffer : std::uint8_t { input, output, scratch };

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

// A part of a buffer: one run of bytes, or two where it wraps round, or else a pattern of blocks.
struct Region {
  Buffer buffer = Buffer::output;
  Run run{};
  Run wrapped{};
  BlockPattern pattern{};

  bool operator==(const Region&) const = default;

  // Of a single run.
  Region slice(std::size_t offset_bytes, std::size_t bytes) const {
    return {buffer, {run.offset_bytes + offset_bytes, bytes}};
  }
};

}  // namespace copse
