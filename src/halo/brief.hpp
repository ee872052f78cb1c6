#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/device.hpp"
#include "halo/grid.hpp"
#include "halo/parley.hpp"

namespace copse::halo {

// What a program has asked of a plan, once all ranks have found it sound and alike.
struct Brief {
  // Collective. It throws on all ranks or on none.
  static Brief agree(const Parley& parley, const Distribution& distribution,
                     std::span<const Output> arrays, const HaloOptions& options);

  Grid grid;
  HaloOptions options;
  std::size_t elements = 0;  // of each array
  // For each array.
  std::vector<std::byte*> starts{};
  std::vector<std::size_t> element_bytes{};
  std::vector<const datav::Reduction*> sums{};  // none at all if some rank cannot add some array
  gpu::Device* device = nullptr;                // null in host memory
};

}  // namespace copse::halo
