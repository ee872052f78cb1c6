#pragma once

#include <algorithm>
#include <cstddef>

#include "copse/neighbors.hpp"
#include "copse/op.hpp"
#include "datav/reduction.hpp"
#include "datav/view.hpp"

namespace copse::coll {

// Whether a block's sender tells its length, so that its receiver can have more room than that.
constexpr bool tells_lengths(Op op) {
  return traits(op).shape == Shape::unknown || op == Op::scatter || op == Op::gather;
}

// One rank's arguments to a collective. Layouts may differ between ranks; the rest may not.
// copse/call.hpp says what the input and the output of each operation are.
struct Collective {
  Op op = Op::barrier;
  // The shorter of input and output lies within the other: where blocks are gathered or scattered
  // at its own place, and otherwise at the start.
  bool in_place = false;
  int root = 0;
  // The length of the vector, or of one block. Where blocks differ it is their mean, rounded up, or
  // on a rank that knows only its own block, that one's.
  std::size_t bytes = 0;
  datav::View input{};
  datav::View output{};
  const datav::Reduction* reduction = nullptr;
  // Where blocks differ, the offset of each and then their end, for a view that holds them all.
  const std::size_t* input_starts = nullptr;
  const std::size_t* output_starts = nullptr;
  const Neighbors* neighbors = nullptr;  // of a neighbourhood collective
  // If this is set, each view is wholly on one GPU, or wholly in host memory. This may differ
  // between ranks.
  bool may_be_on_gpu = false;
  // The input may share memory with the output, though not as `in_place` says.
  bool has_overlap = false;
  // In a gather or allgather, the input is shorter than this rank's own block of the output.
  bool has_short_input = false;

  datav::View input_block(int rank) const { return block(input, input_starts, rank); }
  datav::View output_block(int rank) const { return block(output, output_starts, rank); }

  // The number of blocks in an input or output that holds one for each peer.
  int input_block_count(int ranks) const {
    return neighbors != nullptr ? static_cast<int>(neighbors->destinations.size()) : ranks;
  }
  int output_block_count(int ranks) const {
    return neighbors != nullptr ? static_cast<int>(neighbors->sources.size()) : ranks;
  }

  // What all ranks must have alike, apart from the operation and the lengths.
  int signature() const { return root + (reduction != nullptr ? reduction->signature : 0); }

  bool is_empty_on_all_ranks() const {
    return bytes == 0 && op != Op::barrier && traits(op).shape != Shape::unknown;
  }

  // The longest of the blocks whose lengths this rank knows.
  std::size_t longest_block_bytes(int ranks) const {
    std::size_t longest = bytes;
    for (const std::size_t* const starts : {input_starts, output_starts}) {
      for (int rank = 0; starts != nullptr && rank < ranks; ++rank) {
        longest = std::max(longest, starts[rank + 1] - starts[rank]);
      }
    }
    return longest;
  }

 private:
  datav::View block(const datav::View& all, const std::size_t* starts, int rank) const {
    if (starts == nullptr) return all.excerpt(rank * bytes, bytes);
    return all.excerpt(starts[rank], starts[rank + 1] - starts[rank]);
  }
};

}  // namespace copse::coll
