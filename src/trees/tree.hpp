#pragma once

#include <concepts>
#include <vector>

namespace copse::trees {

constexpr int no_rank = -1;

// A tree is arithmetic on ranks: it stores a few numbers and allocates nothing.
// The root's parent is no_rank. A rank's weight counts its subtree, itself included.
template <class T>
concept Tree = requires(const T& tree, int rank) {
  { tree.parent(rank) } -> std::same_as<int>;
  { tree.weight(rank) } -> std::same_as<int>;
  tree.for_each_child(rank, [](int) {});
};

std::vector<int> children(const Tree auto& tree, int rank) {
  std::vector<int> found;
  tree.for_each_child(rank, [&](int child) { found.push_back(child); });
  return found;
}

// Everything below `rank`, nearer generations first.
std::vector<int> descendants(const Tree auto& tree, int rank) {
  std::vector<int> found = children(tree, rank);
  for (std::size_t next = 0; next < found.size(); ++next) {
    tree.for_each_child(found[next], [&](int child) { found.push_back(child); });
  }
  return found;
}

// The number of edges between `rank` and the root.
int depth(const Tree auto& tree, int rank) {
  int edges = 0;
  while ((rank = tree.parent(rank)) != no_rank) ++edges;
  return edges;
}

}  // namespace copse::trees
