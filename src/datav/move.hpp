// Copies between two boxes of one shape. The GPU's kernels read these types too.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "datav/reduction.hpp"
#include "datav/view.hpp"

namespace copse::datav {

// Rows of adjacent bytes, repeated on up to six levels, of which the first varies fastest.
struct Move {
  static constexpr int max_depth = 6;

  struct Side {
    std::ptrdiff_t start = 0;  // an address, or an offset until it has been placed
    std::array<std::ptrdiff_t, max_depth> strides{};

    constexpr std::byte* data() const { return __builtin_bit_cast(std::byte*, start); }
    Side placed_at(const void* base) const {
      return {start + reinterpret_cast<std::ptrdiff_t>(base), strides};
    }
  };

  // Of one row.
  static Move of(const void* from, const void* to, std::size_t bytes) {
    return {bytes, Side().placed_at(from), Side().placed_at(to)};
  }

  // Adds a level, unless it only continues the last.
  void repeat(std::size_t count, std::ptrdiff_t from_stride, std::ptrdiff_t to_stride);

  std::size_t bytes() const;
  // A side of this shape that has no gaps.
  Side packed_at(const void* place) const;
  Layout layout_of(const Side& side) const;

  Move between(const Side& source, const Side& target) const {
    return {row_bytes, source, target, depth, counts};
  }
  Move reversed() const { return between(to, from); }

  // In the order of the packed form. A row is cut at a multiple of `grain_bytes`.
  std::vector<Move> split(std::size_t most_bytes, std::size_t grain_bytes = 1) const;

  std::size_t row_bytes = 0;
  Side from{};
  Side to{};
  int depth = 0;
  std::array<std::size_t, max_depth> counts{};
};

// Those that pack a view.
std::vector<Move> packing_moves(const View& view, std::byte* packed);

void copy(const Move& move);
// The target is the left operand, and gets the result.
void fold(const Move& move, const Reduction& reduction);

}  // namespace copse::datav
