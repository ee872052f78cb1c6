#pragma once

#include <span>
#include <vector>

#include "base/topology.hpp"
#include "trees/ordered.hpp"

namespace copse::trees {

// A tree over the ranks of one node, whose edges cross as few caches and sockets as they can. The
// ranks of a cache choose a leader, then those of a socket, then the sockets. Where more than
// `most_in_group` meet, they do so in stages.
//
//   socket 0                      socket 1
//   cache 0       cache 1         cache 2       cache 3
//   [0 1 2 3]     [4 5 6 7]       [8 9 10 11]   [12 13 14 15]
//   [0             4]             [8             12]
//   [0                             8]
class Hierarchy {
 public:
  // Up to this many ranks, it is faster for all to read each other directly.
  static constexpr int most_flat_ranks = 16;
  static constexpr int most_in_group = 8;

  explicit Hierarchy(std::span<const Locality> localities, int group_size = most_in_group);
  // All other ranks are children of rank 0.
  static Hierarchy star(int ranks) { return Hierarchy(std::vector<Locality>(ranks), ranks); }

  int ranks() const { return static_cast<int>(parents_.size()); }
  int parent(int rank) const { return parents_[rank]; }
  std::span<const int> children(int rank) const { return children_[rank]; }

  // The neighbour of `rank` on the way to another rank.
  int toward(int rank, int target) const {
    while (target != no_rank && parent(target) != rank) target = parent(target);
    return target == no_rank ? parent(rank) : target;
  }

  // A rank and all below it, as the fewest groups that a canonical reduction folds, in order. That
  // is a few where neighbouring ranks share caches, and at worst one for each rank.
  std::span<const RankRange> partials(int rank) const { return partials_[rank]; }

 private:
  int unite(std::vector<int> members);
  void find_partials(int rank);

  int group_size_;
  std::vector<int> parents_;
  std::vector<std::vector<int>> children_;
  std::vector<std::vector<RankRange>> partials_;
};

}  // namespace copse::trees
