#pragma once

#include <bit>

#include "copse/arithmetic.hpp"

namespace copse::test {

// The terms have such different sizes that any other order of addition rounds differently
// somewhere.
inline double term(int rank, std::size_t i) {
  return 1.0 / static_cast<double>(mix(rank, i % 1000) % 100'000 + 1);
}

inline double canonical_sum(int first, int count, bool for_scan, std::size_t i) {
  if (count == 1) return term(first, i);
  const int right = for_scan ? static_cast<int>(std::bit_floor(count - 1U)) : count / 2;
  return canonical_sum(first, count - right, for_scan, i) +
         canonical_sum(first + count - right, right, for_scan, i);
}

}  // namespace copse::test
