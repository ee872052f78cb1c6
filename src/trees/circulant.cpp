#include "trees/circulant.hpp"

#include <algorithm>
#include <bit>

#include "copse/ring.hpp"

namespace copse::trees {

// The bases of ranks 1 to `last`. Base j first appears at rank skip(j).
Circulant::Bases Circulant::bases_up_to(int last) const {
  int count = 0;
  while (count < levels_ && skip(count) <= last) ++count;
  return (Bases{1} << count) - 1;
}

// The bases of ranks `first` to `last`, which are below skip(level + 1). Rank 0 has none. The ranks
// above skip(level) repeat the bases of those from 1 on.
Circulant::Bases Circulant::bases_between(int first, int last, int level) const {
  if (first > last) return 0;
  if (first <= 1 || level < 0) return bases_up_to(last);
  const int middle = skip(level);
  if (last < middle) return bases_between(first, last, level - 1);
  if (first > middle) return bases_between(first - middle, last - middle, level - 1);
  return bases_between(first, middle - 1, level - 1) | std::bit_floor(bases_up_to(middle)) |
         bases_up_to(last - middle);
}

Circulant::Bases Circulant::bases_behind(int rank, std::int64_t nearest,
                                         std::int64_t farthest) const {
  if (nearest > farthest) return 0;
  const Ring ring{ranks_, rank};
  const int first = ring.behind(std::min(farthest, nearest + ranks_ - 1));
  const int last = ring.behind(nearest);
  if (first <= last) return bases_between(first, last, levels_ - 1);
  return bases_between(first, ranks_ - 1, levels_ - 1) | bases_up_to(last);
}

Circulant::Table Circulant::receipts(int rank) const {
  Table table{};
  const Bases own = bases_between(rank, rank, levels_ - 1);
  Bases wanted = bases_up_to(ranks_ - 1) & ~own;
  std::int64_t reach = 0;  // the sum of the skips so far
  for (int level = 0; level < levels_; ++level) {
    reach += skip(level);
    if (skip(level) <= rank && rank < skip(level + 1)) {
      table[level] = static_cast<std::int8_t>(std::countr_zero(own));
      continue;
    }
    Bases available = wanted;
    if (level < levels_ - 1) available &= bases_behind(rank, skip(level), skip(level + 1) - 1);
    if (available == 0) available = wanted & bases_behind(rank, skip(level + 1), reach);
    wanted &= ~std::bit_floor(available);
    table[level] = static_cast<std::int8_t>(std::countr_zero(std::bit_floor(available)) - levels_);
  }
  return table;
}

}  // namespace copse::trees
