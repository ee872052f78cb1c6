#pragma once

#include <deque>
#include <span>

#include "halo/link.hpp"
#include "halo/sequence.hpp"

namespace copse::halo {

// All the copying and adding of one kind of replay. No sequence waits for another, and none that a
// neighbour needs waits for a different neighbour. So a late rank holds up only those next to it.
using Script = std::vector<Sequence>;

// `local` is what the rank has in its own halo.
Script script_for(Op op, const Brief& brief, const std::deque<Link>& links,
                  std::span<const Piece> local);

}  // namespace copse::halo
