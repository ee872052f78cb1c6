#pragma once

#include <span>

#include "p2p/node_memory.hpp"

namespace copse::test {

// The shared memory of a job of one rank.
struct LoneRank {
  LoneRank() { memory.attach(placement); }

  p2p::ProcessInfo info = p2p::ProcessInfo::here();
  p2p::NodeMemory memory{info};
  p2p::Placement placement{0, std::span(&info, 1), Settings()};
};

}  // namespace copse::test
