#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "copse/arithmetic.hpp"
#include "trees/tree.hpp"

namespace copse::trees {

// Consecutive ranks.
struct RankRange {
  int first;
  int size;

  constexpr int end() const { return first + size; }
  constexpr bool contains(int rank) const { return rank >= first && rank < end(); }

  // One of `parts` nearly equal groups, of which the earlier are the larger. It may be empty.
  constexpr RankRange part(int index, int parts) const {
    const int least = size / parts;
    const int larger = size % parts;
    return {first + index * least + std::min(index, larger), least + (index < larger ? 1 : 0)};
  }

  // The two operands of a canonical reduction, and of a canonical scan.
  constexpr std::pair<RankRange, RankRange> halves() const { return {part(0, 2), part(1, 2)}; }
  constexpr std::pair<RankRange, RankRange> split_for_scan() const {
    const auto right = static_cast<int>(std::bit_floor(static_cast<unsigned>(size - 1)));
    return {{first, size - right}, {end() - right, right}};
  }

  constexpr int part_of(int rank, int parts) const {
    const int least = size / parts;
    const int larger = size % parts;
    const int offset = rank - first;
    return offset < larger * (least + 1) ? offset / (least + 1) : (offset - larger) / least;
  }
};

// A k-nomial tree that keeps rank order for every root. Each level cuts every group of ranks into
// `radix` parts. A group is led by the root if it holds it, and otherwise by its first rank, and
// the parts' leaders are children of the group's. So a subtree never wraps round the ring, and a
// reduction up the tree can keep lower ranks on the left.
//
//   level 0   [0 1 2   3 4 5]     6 ranks, root 4, radix 2      4 - 0
//   level 1   [0 1 2] [3 4 5]                                   0 - 2, 4 - 5
//   level 2   [0 1]   [3 4]                                     0 - 1, 4 - 3
//
// With radix 2 the groups do not depend on the root. Folding by them is the canonical order.
class Ordered {
 public:
  constexpr Ordered(int ranks, int root, int radix) : ranks_(ranks), root_(root), radix_(radix) {}

  constexpr int levels() const { return log_up(ranks_, radix_); }

  // The level in which `rank` joins the tree; -1 for the root.
  constexpr int level(int rank) const {
    int level = -1;
    for (RankRange group{0, ranks_}; leader(group) != rank; ++level) group = narrow(group, rank);
    return level;
  }

  constexpr int parent(int rank) const {
    return rank == root_ ? no_rank : leader(group(rank, level(rank)));
  }

  constexpr int weight(int rank) const { return group(rank, level(rank) + 1).size; }

  // The children that `rank` gains in one level: those above it and then those below, each from
  // the nearest outwards, so that every one adjoins what came before.
  constexpr void for_each_child(int rank, int level, auto visit) const {
    const RankRange whole = group(rank, level);
    if (leader(whole) != rank) return;
    const int own = whole.part_of(rank, radix_);
    for (int i = own + 1; i < std::min(radix_, whole.size); ++i) visit(whole.part(i, radix_).first);
    for (int i = own - 1; i >= 0; --i) visit(whole.part(i, radix_).first);
  }

  constexpr void for_each_child(int rank, auto visit) const {
    for (int level = 0; level < levels(); ++level) for_each_child(rank, level, visit);
  }

  // The group that holds `rank` before `level` cuts it.
  constexpr RankRange group(int rank, int level) const {
    RankRange group{0, ranks_};
    for (; level > 0; --level) group = narrow(group, rank);
    return group;
  }

 private:
  constexpr int leader(RankRange group) const {
    return group.contains(root_) ? root_ : group.first;
  }
  constexpr RankRange narrow(RankRange group, int rank) const {
    return group.part(group.part_of(rank, radix_), radix_);
  }

  int ranks_;
  int root_;
  int radix_;
};

}  // namespace copse::trees
