#pragma once

#include <vector>

#include "coll/collective.hpp"

namespace copse::observe {

// The bytes that one rank's arguments give to each member, and expect from each. Both vectors are
// empty for a call whose blocks are all alike.
struct Traffic {
  static Traffic of(const coll::Collective& call, int rank, int ranks);

  // The sum of this over all ranks is 0 if every pair agrees, and otherwise almost never.
  std::uint64_t balance(int rank) const;

  std::vector<std::size_t> sent_bytes;
  std::vector<std::size_t> expected_bytes;
};

}  // namespace copse::observe
