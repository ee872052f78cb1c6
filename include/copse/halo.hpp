// The halos of a block-distributed array. docs/halo.md explains them.
#pragma once

#include <memory>
#include <span>

#include "copse/communicator.hpp"
#include "copse/distribution.hpp"

namespace copse {

namespace api {
class PlannedHalo;
}

// An exchange that is planned once, for certain arrays, and replayed. Copies of it are the same
// plan, which has one replay at a time. Ranks may replay different plans in different orders.
class Halo {
 public:
  Halo() = default;
  // Collective. It throws on all ranks or on none. Each array holds this rank's subdomain, and they
  // are all in host memory or all on one GPU.
  Halo(const Communicator& communicator, const Distribution& distribution,
       const std::vector<Output>& arrays, const HaloOptions& options = {});

  // Fills the halos from their owners. Until that is done, the program leaves the halos alone, and
  // only reads the cells that are in other halos. On a GPU a replay follows the work that is
  // already in the stream, but work that needs its result may be queued only once it is done.
  void exchange(GpuStream stream = nullptr) const;
  [[nodiscard]] Request start(GpuStream stream = nullptr, Notifier notifier = {}) const;

  // Adds the halos to their owners, and leaves them as they are. Until that is done, the program
  // only reads the halos, and leaves the cells that are in other halos alone.
  void reverse(GpuStream stream = nullptr) const;
  [[nodiscard]] Request start_reverse(GpuStream stream = nullptr, Notifier notifier = {}) const;

  // In the order of their ranks.
  std::span<const HaloNeighbor> neighbors() const;

 private:
  const std::shared_ptr<api::PlannedHalo>& planned() const;

  std::shared_ptr<api::PlannedHalo> planned_;
};

}  // namespace copse
