#pragma once

#include "base/settings.hpp"
#include "p2p/bootstrap.hpp"

namespace copse::pmpi {

struct Obstacle {
  const char* reason = nullptr;  // why the MPI must run all of this job's collectives, or null
  bool can_observe = false;      // they all reach copse even so
};

// Collective. One rank tells the user.
Obstacle find_obstacle(const p2p::Bootstrap& bootstrap, const Settings& settings);

}  // namespace copse::pmpi
