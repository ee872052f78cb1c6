#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <set>

#include "trees/butterfly.hpp"
#include "trees/circulant.hpp"
#include "trees/kary.hpp"
#include "trees/knomial.hpp"
#include "trees/ordered.hpp"
#include "trees/two_tree.hpp"

namespace copse::test {
namespace {

using namespace trees;
using Ranks = std::vector<int>;

void for_each_size_and_root(auto visit) {
  for (int ranks = 1; ranks <= 40; ++ranks) {
    for (int root = 0; root < ranks; ++root) {
      INFO(ranks, " ranks, root ", root);
      visit(ranks, root);
    }
  }
  for (const int ranks : {63, 64, 65, 1000, 1025}) visit(ranks, ranks / 3);
}

void check_spans_all_ranks(const Tree auto& tree, int ranks, int root) {
  REQUIRE(tree.parent(root) == no_rank);
  const Ranks below = descendants(tree, root);
  REQUIRE(std::set<int>(below.begin(), below.end()).size() == below.size());
  REQUIRE(std::ssize(below) == ranks - 1);
  for (int rank = 0; rank < ranks; ++rank) {
    REQUIRE(tree.weight(rank) == 1 + std::ssize(descendants(tree, rank)));
    for (const int child : children(tree, rank)) REQUIRE(tree.parent(child) == rank);
  }
}

}  // namespace

TEST_CASE("every tree spans all ranks, and its parents, children and weights agree") {
  for_each_size_and_root([](int ranks, int root) {
    check_spans_all_ranks(Kary::flat(ranks, root), ranks, root);
    check_spans_all_ranks(Kary::chain(ranks, root), ranks, root);
    for (const int radix : {2, 3, 7}) {
      check_spans_all_ranks(Kary(ranks, root, radix), ranks, root);
      check_spans_all_ranks(Knomial(ranks, root, radix), ranks, root);
      check_spans_all_ranks(Ordered(ranks, root, radix), ranks, root);
    }
    for (const int side : {0, 1}) check_spans_all_ranks(TwoTree(ranks, root, side), ranks, root);
  });
}

TEST_CASE("the trees have the shapes of their names") {
  CHECK(children(Kary::flat(4, 1), 1) == Ranks{2, 3, 0});
  CHECK(descendants(Kary::chain(4, 1), 2) == Ranks{3, 0});
  CHECK(children(Kary(7, 0, 2), 2) == Ranks{5, 6});
  CHECK(children(Knomial::binomial(7, 0), 0) == Ranks{4, 2, 1});
  CHECK(children(Knomial(9, 0, 3), 0) == Ranks{3, 6, 1, 2});
  CHECK(descendants(TwoTree(7, 0, 0), 0) == Ranks{4, 2, 6, 1, 3, 5});
  CHECK(descendants(TwoTree(7, 0, 1), 0) == Ranks{3, 5, 1, 6, 4, 2});
}

TEST_CASE("ordered: every subtree is a run of consecutive ranks") {
  for_each_size_and_root([](int ranks, int root) {
    const Ordered tree(ranks, root, 3);
    for (int rank = 0; rank < ranks; ++rank) {
      Ranks subtree = descendants(tree, rank);
      subtree.push_back(rank);
      const auto [least, most] = std::ranges::minmax(subtree);
      REQUIRE(most - least + 1 == std::ssize(subtree));
    }
  });
}

TEST_CASE("two-tree: no rank is interior in both trees, and no colour repeats at a rank") {
  for_each_size_and_root([](int ranks, int root) {
    const std::array sides{TwoTree(ranks, root, 0), TwoTree(ranks, root, 1)};
    for (int rank = 0; rank < ranks; ++rank) {
      std::multiset<int> leaving;
      for (const TwoTree& tree : sides) {
        tree.for_each_child(rank, [&](int child) { leaving.insert(tree.colour(child)); });
        REQUIRE(tree.arrival(rank) <= std::max(0, tree.latest_arrival()));
      }
      REQUIRE(leaving.count(0) <= 1);
      REQUIRE(leaving.count(1) <= 1);
      if (rank == root) continue;
      REQUIRE(sides[0].colour(rank) != sides[1].colour(rank));
      REQUIRE(std::min(sides[0].weight(rank), sides[1].weight(rank)) == 1);
    }
  });
}

TEST_CASE("circulant: a rank gets each segment once, and only from a rank that has it") {
  for (const int ranks : {2, 3, 17, 100, 1023, 1025, 65'536, 99'999}) {
    const Circulant graph(ranks);
    const int q = graph.levels();
    for (int rank = 1; rank < ranks; rank += 1 + ranks / 2000) {
      const Circulant::Table own = graph.receipts(rank);
      std::set<int> residues;
      for (int level = 0; level < q; ++level) {
        residues.insert((own.at(level) + q) % q);
        const int sender = Ring{ranks, rank}.behind(graph.skip(level));
        if (sender == 0) continue;
        const Circulant::Table theirs = graph.receipts(sender);
        const auto holds = [&](int count, int segment) {
          return std::count(theirs.begin(), theirs.begin() + count, segment) > 0;
        };
        REQUIRE((holds(level, own.at(level)) || holds(q, own.at(level) + q)));
      }
      REQUIRE(std::ssize(residues) == q);
    }
  }
}

TEST_CASE("butterfly: partners are mutual, and each exchange joins two adjacent groups") {
  for (int ranks = 2; ranks <= 70; ++ranks) {
    for (int rank = 0; rank < ranks; ++rank) {
      const Butterfly own(ranks, rank);
      REQUIRE(own.ours(own.dimensions()).size == ranks);
      if (own.ours().first != rank) continue;
      for (int dimension = 0; dimension < own.dimensions(); ++dimension) {
        REQUIRE(Butterfly(ranks, own.partner(dimension)).partner(dimension) == rank);
        const RankRange ours = own.ours(dimension);
        const RankRange theirs = own.theirs(dimension);
        REQUIRE((ours.end() == theirs.first || theirs.end() == ours.first));
      }
    }
  }
}

}  // namespace copse::test
