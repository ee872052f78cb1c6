// Tests on several ranks, without MPI. A check that fails on any rank fails the test.
#pragma once

#include <functional>

#include "coll/communicator.hpp"
#include "p2p/bootstrap.hpp"

namespace copse::test {

inline const Environment shared_memory;
inline const Environment network{{"COPSE_TRANSPORT", "ofi"}};
inline const Environment mixed{{"COPSE_RANKS_PER_NODE", "3"}};

// The process's own COPSE_OFI_ variables count too, so that any provider can be put to the test.
Environment with_provider(Environment environment);

void on_ranks(int ranks, const std::function<void(const p2p::Bootstrap&)>& body);

// Each rank has a connected engine and its world.
void on_engines(int ranks, const Environment& environment,
                const std::function<void(coll::Engine&, coll::Communicator&)>& body);

}  // namespace copse::test
