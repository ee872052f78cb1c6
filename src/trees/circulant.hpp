#pragma once

#include <array>
#include <cstdint>

#include "copse/arithmetic.hpp"

namespace copse::trees {

// The circulant graph of Träff (2024): every rank has a neighbour at each of q = ceil(log2 p)
// distances, which come from halving p and rounding up. For 7 ranks they are 1, 2 and 4.
class Circulant {
 public:
  static constexpr int max_levels = 31;
  using Table = std::array<std::int8_t, max_levels>;

  explicit constexpr Circulant(int ranks) : ranks_(ranks), levels_(log_up(ranks)) {}

  constexpr int levels() const { return levels_; }
  // skip(0) is 1, and skip(levels()) the number of ranks.
  constexpr int skip(int level) const { return ((ranks_ - 1) >> (levels_ - level)) + 1; }

  // For a broadcast from rank 0, whose rounds go through the levels again and again while q more
  // segments enter in each pass: which segment `rank` receives at each level, counted from the
  // first of this pass. One is of this pass, and the others are the rest of the last one.
  // It takes O(q^2), and `rank` is not 0.
  Table receipts(int rank) const;

 private:
  // A rank's base is the one segment of each pass that reaches it within that pass: the last of
  // the skips that add up to the rank, taken greedily from the longest.
  using Bases = std::uint32_t;  // a set

  Bases bases_up_to(int last) const;
  Bases bases_between(int first, int last, int level) const;
  Bases bases_behind(int rank, std::int64_t nearest, std::int64_t farthest) const;

  int ranks_;
  int levels_;
};

}  // namespace copse::trees
