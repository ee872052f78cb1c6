#pragma once

#include "copse/ring.hpp"
#include "trees/tree.hpp"

namespace copse::trees {

// One of the two binary trees of Sanders, Speck and Träff (2009). Both hang from the root, and no
// other rank has children in both. The edges have two colours, and neither the edges into a rank
// nor those out of it repeat one: using colour t mod 2 in round t, a rank sends at most one message
// and receives at most one.
//
//    side 0      0          side 1      0         7 ranks
//                4                      3
//             2     6                1     5
//            1 3   5                  2   4 6
//
// Side 0 is the in-order tree on nodes 1..n, where n is ranks-1 rounded down to even. Side 1 is its
// mirror image in the opposite colours. An even rank count leaves a spare node n+1, a leaf in both.
class TwoTree {
 public:
  TwoTree(int ranks, int root, int side);

  int parent(int rank) const;
  int weight(int rank) const;

  void for_each_child(int rank, auto visit) const {
    const int node = node_of(rank);
    for (const int child : {left_child(node), right_child(node)}) {
      if (child != none) visit(rank_of(child));
    }
  }

  // The colour of the edge into `rank`, which is not the root.
  int colour(int rank) const { return arrival(rank) % 2; }

  // The first round in which `rank` can hear from the root along the colours; -1 for the root.
  int arrival(int rank) const;
  // An upper bound on every rank's arrival, on either side.
  int latest_arrival() const;

 private:
  static constexpr int none = -1;

  // The mirror is its own inverse, and leaves the root and the spare in place.
  int mirror(int node) const;
  int node_of(int rank) const { return mirror(ring_.position(rank)); }
  int rank_of(int node) const { return ring_.ahead(mirror(node)); }

  int top() const;
  int parent_node(int node) const;
  int left_child(int node) const;
  int right_child(int node) const;
  int colour_below(int parent, int parent_colour, int node) const;
  int node_colour(int node) const;

  Ring ring_;
  int side_;
  int nodes_;  // n
};

}  // namespace copse::trees
