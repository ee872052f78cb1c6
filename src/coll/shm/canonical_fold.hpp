#pragma once

#include "coll/shm/channel.hpp"
#include "datav/reduction.hpp"
#include "trees/ordered.hpp"

namespace copse::coll::shm {

// Folds one piece from each of several ranks in the canonical order. `find` gives a group's value,
// or null if it must be made from its halves, and is asked in the order of the ranks.
template <class Find>
struct CanonicalFold {
  const Channel& channel;
  const datav::Reduction& reduction;
  std::size_t bytes;
  bool is_scan;
  Find find;

  // `out` is written only by the last operation, so it may be an operand. Partial results use the
  // spare chunks from `spare` on.
  [[gnu::noinline]] void into(std::byte* out, trees::RankRange group, int spare = 2) {
    const auto [lower, higher] = is_scan ? group.split_for_scan() : group.halves();
    const std::byte* const left = value_of(lower, spare);
    const std::byte* const right = value_of(higher, spare + 1);
    reduction.fold(left, right, out, bytes);
  }

  const std::byte* value_of(trees::RankRange group, int spare) {
    if (const std::byte* const known = find(group)) return known;
    into(channel.spare_chunk(spare), group, spare);
    return channel.spare_chunk(spare);
  }
};

}  // namespace copse::coll::shm
