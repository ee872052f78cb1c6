#include "analysis/terms.hpp"

#include <algorithm>

#include "analysis/flaw.hpp"

namespace copse::analysis {

// Neighbouring elements mostly go through the same folds, and then share them.
Terms::Term Terms::fold(Term left, Term right) {
  if (folds_.empty() || folds_.back().left != left || folds_.back().right != right) {
    folds_.push_back({left, right});
  }
  return ranks_ + static_cast<Term>(folds_.size());
}

// The ranks in a term, from left to right. Stops after `most`, because a broken algorithm's term
// can be exponentially long.
std::vector<int> Terms::leaves(Term term, std::size_t most) const {
  std::vector<int> ranks;
  for (std::vector<Term> open{term}; !open.empty() && ranks.size() < most;) {
    const Term next = open.back();
    open.pop_back();
    if (is_leaf(next)) {
      ranks.push_back(static_cast<int>(next) - 1);
    } else {
      open.push_back(fold_of(next).right);
      open.push_back(fold_of(next).left);
    }
  }
  return ranks;
}

bool Terms::is_canonical(Term term, trees::RankRange group, bool is_scan) const {
  if (is_leaf(term) || group.size == 1) return group.size == 1 && term == of(group.first);
  const auto [lower, higher] = is_scan ? group.split_for_scan() : group.halves();
  return is_canonical(fold_of(term).left, lower, is_scan) &&
         is_canonical(fold_of(term).right, higher, is_scan);
}

void Terms::check(Term term, int count, Order order, const Call& call) const {
  const std::vector<int> operands = leaves(term, 2L * ranks_);
  std::vector<int> times(ranks_);
  for (const int rank : operands) ++times[rank];
  for (int rank = 0; rank < call.ranks; ++rank) {
    if (times[rank] == (rank < count ? 1 : 0)) continue;
    throw Flaw(Property::delivery, "the result on rank {} holds rank {}'s contribution {} times",
               call.rank, rank, times[rank]);
  }
  const Order ordered = call.root == 0 ? Order::ranks_at_root_0 : Order::ranks;
  if (const auto late = std::ranges::is_sorted_until(operands);
      order >= ordered && late != operands.end()) {
    throw Flaw(Property::order, "the result on rank {} has rank {} to the left of rank {}",
               call.rank, late[-1], *late);
  }
  if (order == Order::canonical && !is_canonical(term, {0, count}, is_scan(call.op))) {
    throw Flaw(Property::order, "the result on rank {} is not bracketed canonically", call.rank);
  }
}

bool Terms::are_alike(Term a, Term b) const {
  if (a == b || is_leaf(a) || is_leaf(b)) return a == b;
  return are_alike(fold_of(a).left, fold_of(b).left) &&
         are_alike(fold_of(a).right, fold_of(b).right);
}

}  // namespace copse::analysis
