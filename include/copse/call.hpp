// What an algorithm knows about a call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "copse/arithmetic.hpp"
#include "copse/levels.hpp"
#include "copse/neighbors.hpp"
#include "copse/nodes.hpp"
#include "copse/op.hpp"
#include "copse/region.hpp"
#include "copse/ring.hpp"

namespace copse {

// What a rule can set. Zero means that the algorithm does not take the parameter.
struct Parameters {
  // As a segment: the length at which the algorithm's cost is lowest. A schedule never sees this.
  static constexpr std::size_t automatic = std::numeric_limits<std::size_t>::max();

  std::size_t radix = 0;
  std::size_t segment_bytes = 0;
  std::size_t window = 0;  // rounds that the executor keeps in flight

  bool operator==(const Parameters&) const = default;
};

// There are at least two ranks, except among neighbours: on one, any other collective is a copy.
//
//                    input                        output
//   bcast            -                            the vector
//   scatter          all blocks, on the root      this rank's block
//   gather           this rank's block            all blocks, on the root
//   allgather        this rank's block            all blocks
//   alltoall         a block for each rank        a block from each rank
//   reduce           this rank's vector           the result, on the root
//   allreduce, scan  this rank's vector           the result
//   reduce_scatter   all blocks                   this rank's block of the result
//   neighbor_...     one block, or one for each   a block from each source
//                    destination
struct Call {
  Op op = Op::barrier;
  int ranks = 2;
  int rank = 0;
  int root = 0;
  std::size_t bytes = 0;          // of the vector, or of one block: the mean, if blocks differ
  std::size_t element_bytes = 1;  // a reduction's data is cut only between elements
  bool in_place = false;          // on this rank, so it must not affect any message
  Parameters parameters{};
  const Nodes* nodes = nullptr;
  const Neighbors* neighbors = nullptr;  // of a neighbourhood collective
  // Where blocks differ, the offset of each and then their end, for a buffer that holds them all.
  const std::size_t* input_starts = nullptr;
  const std::size_t* output_starts = nullptr;
  // Where this call's part of the vector and of the scratch memory begin, if it is a slice.
  std::size_t origin_bytes = 0;
  std::size_t scratch_origin_bytes = 0;
  const Levels* levels = nullptr;  // of this rank's node; null if that has only one

  int radix() const { return static_cast<int>(parameters.radix); }
  Ring ring() const { return {ranks, rank}; }

  Region scratch(std::size_t offset_bytes, std::size_t length_bytes) const {
    return {Buffer::scratch, {scratch_origin_bytes + offset_bytes, length_bytes}};
  }

  static Region shared(std::size_t offset_bytes, std::size_t length_bytes) {
    return {Buffer::shared, {offset_bytes, length_bytes}};
  }

  // Up to `most_bytes` of a region from an offset on. Empty beyond its end.
  Region excerpt(Region region, std::size_t offset_bytes, std::size_t most_bytes) const {
    const std::size_t all_bytes = bytes_of(region);
    if (offset_bytes >= all_bytes) return {region.buffer};
    const std::size_t kept_bytes = std::min(most_bytes, all_bytes - offset_bytes);
    if (region.is_one_run()) return region.slice(offset_bytes, kept_bytes);
    region.window = {region.window.offset_bytes + offset_bytes, kept_bytes};
    return region;
  }

  // This rank's node.

  Ranks node_ranks() const {
    const int node = nodes->node_of(rank);
    return nodes->by_node().subspan(nodes->start(node), nodes->size(node));
  }
  Ranks only(int member) const { return node_ranks().subspan(nodes->place_of(member), 1); }

  int level_count() const {
    return levels != nullptr ? static_cast<int>(levels->levels.size()) : 1;
  }
  // The team that `member` is in at this level, or is spoken for in.
  Ranks team(int level, int member) const {
    if (levels == nullptr) return node_ranks();
    const auto& [teams, team_of] = levels->levels[level];
    return teams[team_of[nodes->place_of(member)]];
  }

  // Vectors.

  Region result() const { return {Buffer::output, {origin_bytes, bytes}}; }
  Region contribution() const { return {input_buffer(), {origin_bytes, bytes}}; }

  std::size_t segment_bytes() const {
    // Rounds are counted in an int, so an absurdly small segment grows.
    const std::size_t wanted = std::min(std::max(parameters.segment_bytes, bytes >> 20), bytes);
    return std::max(wanted / element_bytes, std::size_t{1}) * element_bytes;
  }
  int segments() const { return static_cast<int>(divide_up(bytes, segment_bytes())); }
  Region segment(const Region& vector, int index) const {
    const std::size_t offset = index * segment_bytes();
    return vector.slice(offset, std::min(segment_bytes(), bytes - offset));
  }

  // Blocks: one for each rank. A vector is cut into blocks as evenly as its elements allow.

  // Consecutive ones, round the ring.
  Region blocks_in(Buffer buffer, int first, int count) const {
    const auto run = [&](int from, int to) {
      return Run{block_start(buffer, from), block_start(buffer, to) - block_start(buffer, from)};
    };
    if (count <= ranks - first) return {buffer, run(first, first + count)};
    return {buffer, run(first, ranks), run(0, count - (ranks - first))};
  }
  Region input_blocks(int first, int count = 1) const {
    return blocks_in(input_buffer(), first, count);
  }
  Region output_blocks(int first, int count = 1) const {
    return blocks_in(Buffer::output, first, count);
  }

  // In the buffer that holds all ranks' blocks: a scatter's input, and otherwise the output.
  Region blocks(int first, int count = 1) const {
    return blocks_in(family(op) == Op::scatter ? Buffer::input : Buffer::output, first, count);
  }

  // What this rank gives to a gather, or gets from a scatter or a reduce-scatter.
  Region own_block() const {
    if (in_place) return blocks(rank);
    const bool gives = family(op) == Op::gather || family(op) == Op::allgather;
    const std::size_t* const starts = gives ? output_starts : input_starts;
    return {gives ? Buffer::input : Buffer::output,
            {0, starts != nullptr ? starts[rank + 1] - starts[rank] : bytes}};
  }

  // By the position of the edge in `neighbors`.
  Region block_for_neighbor(std::size_t edge) const {
    if (family(op) == Op::neighbor_allgather) return {Buffer::input, {0, bytes}};
    return {Buffer::input, {input_starts[edge], input_starts[edge + 1] - input_starts[edge]}};
  }
  Region block_from_neighbor(std::size_t edge) const {
    return {Buffer::output, {output_starts[edge], output_starts[edge + 1] - output_starts[edge]}};
  }

  // Calls visit(run) for the runs of bytes that make up a region, in order. Some may be empty.
  void for_each_run(const Region& region, auto visit) const {
    if (region.is_one_run()) return visit(region.run);
    if (region.window.bytes == 0) return for_each_whole_run(region, visit);
    Run left = region.window;
    for_each_whole_run(region, [&](Run run) {
      const std::size_t skipped = std::min(left.offset_bytes, run.bytes);
      const std::size_t kept = std::min(left.bytes, run.bytes - skipped);
      left = {left.offset_bytes - skipped, left.bytes - kept};
      if (kept > 0) visit(Run{run.offset_bytes + skipped, kept});
    });
  }

  std::size_t bytes_of(const Region& region) const {
    if (region.is_one_run()) return region.run.bytes;
    if (region.window.bytes > 0) return region.window.bytes;
    if (region.pattern.count > 0 && traits(op).shape == Shape::even) {
      return region.pattern.count * bytes;
    }
    std::size_t total = 0;
    for_each_run(region, [&](Run run) { total += run.bytes; });
    return total;
  }

 private:
  void for_each_whole_run(const Region& region, auto visit) const {
    const BlockPattern& pattern = region.pattern;
    if (pattern.count == 0) {
      visit(region.run);
      visit(region.wrapped);
    }
    for (std::size_t i = 1; i <= region.repeats.count; ++i)
      visit(Run{region.run.offset_bytes + i * region.repeats.stride_bytes, region.run.bytes});
    for (std::int64_t i = 0; i < pattern.count; ++i) {
      const int block =
          Ring{ranks, pattern.first}.ahead(i / pattern.width * pattern.stride + i % pattern.width);
      visit(blocks_in(region.buffer, pattern.by_node ? nodes->by_node()[block] : block, 1).run);
    }
  }

  Buffer input_buffer() const { return in_place ? Buffer::output : Buffer::input; }

  // Scratch memory is cut as the input is.
  std::size_t block_start(Buffer buffer, std::size_t block) const {
    const std::size_t* const starts = buffer == Buffer::output ? output_starts : input_starts;
    if (starts != nullptr) return starts[block];
    if (traits(op).shape != Shape::vector) return block * bytes;
    const std::size_t elements = bytes / element_bytes;
    return origin_bytes +
           (block * (elements / ranks) + std::min(block, elements % ranks)) * element_bytes;
  }
};

}  // namespace copse
