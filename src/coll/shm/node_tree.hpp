#pragma once

#include <algorithm>
#include <vector>

#include "trees/hierarchy.hpp"

namespace copse::coll::shm {

// One rank's part in the tree along which short calls go on a large node.
struct NodeTree {
  // A partial result that this rank folds: one of those that `rank` publishes, or its own input.
  struct Operand {
    trees::RankRange group;
    int rank;
    std::size_t position;
  };

  // Where ranks share cores, each level waits for the scheduler to go round, so there is only one.
  NodeTree(int rank, std::span<const Locality> localities, bool is_crowded)
      : is_star(is_crowded),
        tree(is_star ? trees::Hierarchy::star(static_cast<int>(localities.size()))
                     : trees::Hierarchy(localities)),
        operands{{{rank, 1}, rank, 0}} {
    for (const int child : tree.children(rank)) {
      neighbors.push_back(child);
      for (std::size_t i = 0; i < tree.partials(child).size(); ++i)
        operands.push_back({tree.partials(child)[i], child, i});
    }
    if (tree.parent(rank) != trees::no_rank) neighbors.push_back(tree.parent(rank));
    std::ranges::sort(operands, {}, [](const Operand& operand) { return operand.group.first; });
    for (int other = 0; other < tree.ranks(); ++other)
      most_partials = std::max(most_partials, tree.partials(other).size());
  }

  bool is_star;
  trees::Hierarchy tree;
  std::vector<int> neighbors;
  std::vector<Operand> operands;  // in the order of their groups
  std::size_t most_partials = 1;  // that any rank publishes
};

}  // namespace copse::coll::shm
