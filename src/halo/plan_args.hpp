#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/device.hpp"
#include "halo/grid.hpp"
#include "halo/setup_comm.hpp"

namespace copse::halo {

// The arguments of a plan, once all ranks have found them valid and consistent.
struct PlanArgs {
  // Collective. Throws on all ranks or on none.
  static PlanArgs agree(const SetupComm& setup, const Distribution& distribution,
                        std::span<const Output> arrays, const HaloOptions& options);

  Grid grid;
  HaloOptions options;
  std::size_t elements = 0;  // of each array
  // The three vectors have an entry for each array.
  std::vector<std::byte*> starts{};
  std::vector<std::size_t> element_bytes{};
  std::vector<const datav::Reduction*> sums{};  // empty if any rank cannot add some array
  gpu::Device* device = nullptr;                // null in host memory
};

}  // namespace copse::halo
