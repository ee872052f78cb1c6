#include "trees/two_tree.hpp"

#include <algorithm>
#include <bit>

namespace copse::trees {
namespace {

int lowest_bit(int node) { return node & -node; }

}  // namespace

TwoTree::TwoTree(int ranks, int root, int side)
    : ring_{ranks, root}, side_(side), nodes_((ranks - 1) & ~1) {}

int TwoTree::mirror(int node) const {
  return side_ == 1 && node >= 1 && node <= nodes_ ? nodes_ + 1 - node : node;
}

// The spare is the right child of n, so with it the tree is simply the in-order one on 1..ranks-1.
int TwoTree::top() const {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(ring_.ranks - 1)));
}

int TwoTree::parent_node(int node) const {
  if (node == top()) return 0;
  const int bit = lowest_bit(node);
  return (node & (2 * bit)) != 0 || node + bit >= ring_.ranks ? node - bit : node + bit;
}

int TwoTree::left_child(int node) const {
  if (node == 0) return ring_.ranks > 1 ? top() : none;
  return node % 2 == 0 ? node - lowest_bit(node) / 2 : none;
}

int TwoTree::right_child(int node) const {
  for (int step = lowest_bit(node) / 2; step > 0; step /= 2) {
    if (node + step < ring_.ranks) return node + step;
  }
  return none;
}

int TwoTree::parent(int rank) const {
  const int node = node_of(rank);
  return node == 0 ? no_rank : rank_of(parent_node(node));
}

int TwoTree::weight(int rank) const {
  const int node = node_of(rank);
  if (node == 0) return ring_.ranks;
  const int bit = lowest_bit(node);
  return bit + std::min(bit - 1, ring_.ranks - 1 - node);
}

// The colour on side 0 of the edge from `parent` to `node`.
int TwoTree::colour_below(int parent, int parent_colour, int node) const {
  if (parent == 0) return 1;
  if (node > nodes_) return 1 - node_colour(left_child(parent));
  if (node % 2 == 1) return node_colour(nodes_ + 1 - node);
  return parent_colour ^ (nodes_ / 2 % 2) ^ (parent > node ? 1 : 0);
}

int TwoTree::node_colour(int node) const {
  const int parent = parent_node(node);
  return colour_below(parent, parent == 0 || node % 2 == 1 ? 0 : node_colour(parent), node);
}

int TwoTree::arrival(int rank) const {
  const int goal = node_of(rank);
  int round = -1;
  int colour = 0;
  for (int above = 0; above != goal;) {
    const int child = above == 0 || goal < above ? left_child(above) : right_child(above);
    colour = colour_below(above, colour, child);
    round += (round + 1) % 2 == (colour ^ side_) ? 1 : 2;
    above = child;
  }
  return round;
}

int TwoTree::latest_arrival() const {
  return 2 * static_cast<int>(std::bit_width(static_cast<unsigned>(top()))) - 1;
}

}  // namespace copse::trees
