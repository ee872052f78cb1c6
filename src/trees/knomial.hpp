#pragma once

#include <algorithm>
#include <cstdint>

#include "copse/arithmetic.hpp"
#include "copse/ring.hpp"
#include "trees/tree.hpp"

namespace copse::trees {

// Count ranks from the root in base `radix`: a rank's parent is itself without its lowest non-zero
// digit. The tree grows in levels, and in each every rank so far gains up to radix-1 children.
// A subtree is a run of ranks round the ring, starting at its top.
//
//   level 0   0 ----------- 4          7 ranks, radix 2: the binomial tree
//   level 1   0 ---- 2      4 ---- 6
//   level 2   0 - 1  2 - 3  4 - 5
class Knomial {
 public:
  constexpr Knomial(int ranks, int root, int radix)
      : ring_{ranks, root}, radix_(radix), levels_(log_up(ranks, radix)) {}

  static constexpr Knomial binomial(int ranks, int root) { return {ranks, root, 2}; }

  constexpr int levels() const { return levels_; }

  // The number of the root's children, which no other rank exceeds.
  constexpr std::size_t root_degree() const {
    if (levels_ == 0) return 0;
    return (levels_ - 1) * (radix_ - 1) + divide_up<std::int64_t>(ring_.ranks, reach(0)) - 1;
  }

  // The level in which `rank` joins the tree; -1 for the root.
  constexpr int level(int rank) const {
    int level = levels_ - 1;
    for (std::int64_t rest = ring_.position(rank); level >= 0 && rest % radix_ == 0;
         rest /= radix_) {
      --level;
    }
    return level;
  }

  constexpr int parent(int rank) const {
    const int position = ring_.position(rank);
    return position == 0 ? no_rank : ring_.ahead(position - position % reach(level(rank) - 1));
  }

  constexpr int weight(int rank) const {
    return static_cast<int>(
        std::min<std::int64_t>(reach(level(rank)), ring_.ranks - ring_.position(rank)));
  }

  // The children that `rank` gains in one level.
  constexpr void for_each_child(int rank, int level, auto visit) const {
    const std::int64_t position = ring_.position(rank);
    const std::int64_t step = reach(level);
    if (position % (step * radix_) != 0) return;
    const std::int64_t end = std::min<std::int64_t>(position + step * radix_, ring_.ranks);
    for (std::int64_t child = position + step; child < end; child += step)
      visit(ring_.ahead(child));
  }

  constexpr void for_each_child(int rank, auto visit) const {
    for (int level = 0; level < levels_; ++level) for_each_child(rank, level, visit);
  }

 private:
  // The weight of a full subtree that joins in `level`.
  constexpr std::int64_t reach(int level) const { return power(radix_, levels_ - 1 - level); }

  Ring ring_;
  std::int64_t radix_;
  int levels_;
};

}  // namespace copse::trees
