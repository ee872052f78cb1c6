#pragma once

#include <chrono>
#include <functional>

#include "p2p/bootstrap.hpp"

namespace copse::p2p {

// A launcher that needs no MPI: runs `main` in `ranks` forked processes and waits for them.
// If one returns non-zero, throws or dies, or if time runs out, it kills the rest and throws.
void run_local_job(int ranks, const std::function<int(const Bootstrap&)>& main,
                   std::chrono::seconds limit);

}  // namespace copse::p2p
