#pragma once

#include <deque>
#include <span>

#include "halo/link.hpp"
#include "halo/sequence.hpp"

namespace copse::halo {

// All the copying and adding of one kind of replay. No sequence waits for another, and none that a
// neighbour needs waits for a different neighbour. A late rank thus delays only its own neighbours.
using Script = std::vector<Sequence>;

// `local` has the pieces that the rank copies into its own halo, along periodic axes.
Script script_for(Op op, const PlanArgs& args, const std::deque<Link>& links,
                  std::span<const Piece> local);

}  // namespace copse::halo
