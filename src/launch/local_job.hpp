// A launcher that needs no MPI. Its ranks are child processes, and none outlives it.
#pragma once

#include <chrono>
#include <functional>

#include "p2p/bootstrap.hpp"

namespace copse::launch {

// Runs `main` in `ranks` forked processes and waits for them. If one returns non-zero, throws or
// dies, or if time runs out, it kills the rest and throws.
void run_local_job(int ranks, const std::function<int(const p2p::Bootstrap&)>& main,
                   std::chrono::seconds limit);

// Runs `become` in `ranks` forked processes. That function replaces its process by a program, or
// else returns an exit status. Prints which rank has failed first, and returns that rank's status
// as a shell would.
int launch_local_job(int ranks, const std::function<int(int rank)>& become);

}  // namespace copse::launch
