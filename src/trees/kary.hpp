#pragma once

#include <algorithm>
#include <cstdint>

#include "copse/ring.hpp"
#include "trees/tree.hpp"

namespace copse::trees {

// A heap: every rank has `radix` children until the ranks run out.
//
//        0          7 ranks, radix 2. Radix 1 is a chain,
//      1   2        and a radix of ranks-1 is flat.
//     3 4 5 6
class Kary {
 public:
  constexpr Kary(int ranks, int root, int radix) : ring_{ranks, root}, radix_(radix) {}

  static constexpr Kary chain(int ranks, int root) { return {ranks, root, 1}; }
  static constexpr Kary flat(int ranks, int root) { return {ranks, root, std::max(1, ranks - 1)}; }

  constexpr int parent(int rank) const {
    const int position = ring_.position(rank);
    return position == 0 ? no_rank : ring_.ahead((position - 1) / radix_);
  }

  constexpr void for_each_child(int rank, auto visit) const {
    const std::int64_t first = ring_.position(rank) * radix_ + 1;
    const std::int64_t end = std::min<std::int64_t>(first + radix_, ring_.ranks);
    for (std::int64_t child = first; child < end; ++child) visit(ring_.ahead(child));
  }

  constexpr int weight(int rank) const {
    std::int64_t total = 0;
    std::int64_t first = ring_.position(rank);
    for (std::int64_t width = 1; first < ring_.ranks; first = first * radix_ + 1, width *= radix_) {
      total += std::min(width, ring_.ranks - first);
    }
    return static_cast<int>(total);
  }

  // As trees::depth, but in constant time for a chain.
  int depth(int rank) const {
    return radix_ == 1 ? ring_.position(rank) : trees::depth(*this, rank);
  }
  int height() const { return depth(ring_.previous()); }

 private:
  Ring ring_;
  std::int64_t radix_;
};

}  // namespace copse::trees
