#pragma once

#include "base/settings.hpp"
#include "p2p/bootstrap.hpp"

namespace copse::pmpi {

// Collective. Why the MPI must run all of this job's collectives, or null. One rank tells the user.
const char* find_obstacle(const p2p::Bootstrap& bootstrap, const Settings& settings);

}  // namespace copse::pmpi
