#pragma once

#include <cstdint>
#include <vector>

#include "copse/algorithm.hpp"
#include "trees/ordered.hpp"

namespace copse::analysis {

// Expressions over the ranks' data. A term is nothing, one rank's value, or a fold of two terms.
class Terms {
 public:
  using Term = std::uint32_t;
  static constexpr Term nothing = 0;

  explicit Terms(int ranks) : ranks_(ranks) {}

  static Term of(int rank) { return rank + 1; }
  Term fold(Term left, Term right);

  // Throws a Flaw unless `term`, which the rank of `call` holds, has each of the first `count`
  // ranks once, and in the promised `order`.
  void check(Term term, int count, Order order, const Call& call) const;

  // Whether two terms are the same expression, and so give the same bits.
  bool are_alike(Term a, Term b) const;

 private:
  struct Fold {
    Term left;
    Term right;
  };

  bool is_leaf(Term term) const { return term <= ranks_; }
  const Fold& fold_of(Term term) const { return folds_[term - ranks_ - 1]; }
  std::vector<int> leaves(Term term, std::size_t most) const;
  bool is_canonical(Term term, trees::RankRange group, bool is_scan) const;

  Term ranks_;
  std::vector<Fold> folds_;
};

}  // namespace copse::analysis
