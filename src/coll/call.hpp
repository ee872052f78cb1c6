// What an algorithm knows about a call, and the symbolic buffers in which it speaks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "base/op.hpp"
#include "trees/ordered.hpp"
#include "trees/ring.hpp"

namespace copse::coll {

// What a rule can set. Zero means that the algorithm does not take the parameter.
struct Parameters {
  std::size_t radix = 0;
  std::size_t segment_bytes = 0;
  std::size_t window = 0;  // rounds that the executor keeps in flight

  bool operator==(const Parameters&) const = default;
};

enum class Buffer : std::uint8_t { input, output, scratch };

// A part of a buffer: a range of bytes, or every `stride`-th block from `first` on, round the ring.
struct Region {
  Buffer buffer = Buffer::output;
  bool in_blocks = false;
  int stride = 1;
  std::size_t first = 0;
  std::size_t count = 0;

  bool operator==(const Region&) const = default;

  // Of a range of bytes.
  Region slice(std::size_t offset_bytes, std::size_t bytes) const {
    return {.buffer = buffer, .first = first + offset_bytes, .count = bytes};
  }
};

// There are always at least two ranks: on one, every collective is a copy.
struct Call {
  Op op = Op::barrier;
  int ranks = 2;
  int rank = 0;
  int root = 0;
  std::size_t bytes = 0;          // of the vector, or of one block
  std::size_t element_bytes = 1;  // a reduction's vector is cut only between elements
  bool in_place = false;          // on this rank, so it must not affect any message
  Parameters parameters{};

  int radix() const { return static_cast<int>(parameters.radix); }
  trees::Ring ring() const { return {ranks, rank}; }

  // Vectors: bcast and the reductions.

  Region result() const { return {.buffer = Buffer::output, .count = bytes}; }
  Region contribution() const { return {.buffer = input_buffer(), .count = bytes}; }

  std::size_t segment_bytes() const {
    // Rounds are counted in an int, so an absurdly small segment grows.
    const std::size_t wanted = std::max(parameters.segment_bytes, bytes >> 28);
    return std::min(std::max(wanted / element_bytes, std::size_t{1}) * element_bytes,
                    std::max(bytes, element_bytes));
  }
  int segments() const { return static_cast<int>(divide_up(bytes, segment_bytes())); }
  Region segment(const Region& vector, int index) const {
    const std::size_t offset = index * segment_bytes();
    return vector.slice(offset, std::min(segment_bytes(), bytes - offset));
  }

  // Blocks: one for each rank. A vector is cut into blocks as evenly as its elements allow.

  std::size_t block_start(std::size_t block) const {
    if (!traits(op).reduces) return block * bytes;
    const std::size_t elements = bytes / element_bytes;
    return (block * (elements / ranks) + std::min(block, elements % ranks)) * element_bytes;
  }

  // In the buffer that holds all ranks' blocks: a scatter's input, and otherwise the output.
  Region blocks(int first, int count = 1, int stride = 1) const {
    return {.buffer = op == Op::scatter ? Buffer::input : Buffer::output,
            .in_blocks = true,
            .stride = stride,
            .first = static_cast<std::size_t>(first),
            .count = static_cast<std::size_t>(count)};
  }
  Region blocks(trees::Group group) const { return blocks(group.first, group.size); }

  Region contribution_block(int block) const {
    Region region = blocks(block);
    region.buffer = input_buffer();
    return region;
  }

  // What this rank gives to a gather or gets from a scatter.
  Region own_block() const {
    if (in_place) return blocks(rank);
    return {.buffer = op == Op::scatter ? Buffer::output : Buffer::input, .count = bytes};
  }

  static Region scratch(std::size_t bytes) { return {.buffer = Buffer::scratch, .count = bytes}; }

  // Calls visit(offset, bytes) for the runs of bytes that make up a region, in order.
  void for_each_run(const Region& region, auto visit) const {
    if (!region.in_blocks) return visit(region.first, region.count);
    const std::size_t all = ranks;
    std::size_t block = region.first;
    for (std::size_t left = region.count; left > 0;) {
      const std::size_t run = region.stride == 1 ? std::min(left, all - block) : 1;
      visit(block_start(block), block_start(block + run) - block_start(block));
      block = (block + run * region.stride) % all;
      left -= run;
    }
  }

 private:
  Buffer input_buffer() const { return in_place ? Buffer::output : Buffer::input; }
};

}  // namespace copse::coll
