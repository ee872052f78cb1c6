// Tests on several ranks, without MPI. A check that fails on any rank fails the test.
#pragma once

#include <functional>

#include "p2p/bootstrap.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::test {

inline const Environment shared_memory;
inline const Environment network{{"COPSE_TRANSPORT", "ofi"}};
inline const Environment mixed{{"COPSE_RANKS_PER_NODE", "3"}};

// For 35 to 40 ranks: two nodes, each with caches in sockets.
inline const Environment three_levels{{"COPSE_RANKS_PER_NODE", "20"},
                                      {"COPSE_TOPOLOGY", "pack:2 l3:3 core:4 pu:1"}};

// The process's own COPSE_OFI_ variables count too, so that any provider can be put to the test.
Environment with_provider(Environment environment);

void on_ranks(int ranks, const std::function<void(const p2p::Bootstrap&)>& body);

// Each rank has a connected runtime and its world.
void on_runtimes(int ranks, const Environment& environment,
                 const std::function<void(runtime::Runtime&, runtime::Dispatcher&)>& body);

}  // namespace copse::test
