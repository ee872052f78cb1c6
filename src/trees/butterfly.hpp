#pragma once

#include <bit>

#include "trees/ordered.hpp"

namespace copse::trees {

// A hypercube for any number of ranks. Halving the ranks floor(log2 ranks) times leaves corners of
// one or two ranks; the first of each takes part, on behalf of the second. Every exchange joins
// two halves of a group, so a reduction over the butterfly has the canonical order.
class Butterfly {
 public:
  constexpr Butterfly(int ranks, int rank) : ranks_(ranks), dimensions_(log_up(ranks + 1L) - 1) {
    RankRange group{0, ranks};
    for (int level = 0; level < dimensions_; ++level) {
      const int half = group.part_of(rank, 2);
      corner_ = 2 * corner_ + half;
      group = group.part(half, 2);
    }
  }

  constexpr int dimensions() const { return dimensions_; }

  constexpr bool has_pairs() const { return !std::has_single_bit(static_cast<unsigned>(ranks_)); }

  // Where there are pairs, they take a round before the exchanges and one after. Those two get
  // the dimensions -1 and dimensions().
  constexpr int rounds() const { return dimensions_ + (has_pairs() ? 2 : 0); }
  constexpr int dimension_in(int round) const { return round - (has_pairs() ? 1 : 0); }

  // The ranks that this corner speaks for before the exchange along `dimension`.
  constexpr RankRange ours(int dimension = 0) const { return group(corner_, dimension); }
  // As ours(), for the corner at the other end of that exchange.
  constexpr RankRange theirs(int dimension) const { return group(across(dimension), dimension); }
  constexpr int partner(int dimension) const { return group(across(dimension), 0).first; }
  // Whether the partner has the lower ranks.
  constexpr bool is_upper(int dimension) const { return across(dimension) < corner_; }

 private:
  constexpr int across(int dimension) const { return corner_ ^ (1 << dimension); }

  constexpr RankRange group(int corner, int dimension) const {
    RankRange group{0, ranks_};
    for (int bit = dimensions_ - 1; bit >= dimension; --bit) {
      group = group.part((corner >> bit) & 1, 2);
    }
    return group;
  }

  int ranks_;
  int dimensions_;
  int corner_ = 0;
};

}  // namespace copse::trees
