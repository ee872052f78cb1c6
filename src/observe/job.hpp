#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/settings.hpp"
#include "coll/selector.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/placement.hpp"
#include "p2p/router.hpp"

namespace copse::observe {

// What observing needs of the job that it runs in. All of it outlives the observer.
struct Job {
  const Settings& settings;
  const p2p::Bootstrap& bootstrap;
  const p2p::Placement& placement;
  const coll::Selector& selector;
  p2p::Router* router;  // null if the ranks are not connected
  // Only a thread of the program's may call it. The wait keeps the program's own communication
  // moving meanwhile.
  std::function<void(const std::function<bool()>& is_done)> wait_until;
  std::string_view unseen{};  // why some calls do not reach copse; usually empty
  std::string mpi_version{};  // if there is one, all the calls of that MPI are timed

  int rank() const { return placement.rank(); }
  int ranks() const { return placement.ranks(); }
};

}  // namespace copse::observe
