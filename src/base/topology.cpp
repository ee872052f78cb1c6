#include "base/topology.hpp"

#include <hwloc.h>

#include <memory>
#include <utility>

namespace copse {

Topology::Topology(const char* synthetic) {
  // The MPI may have brought another hwloc, which is too old or whose objects have another layout.
  constexpr unsigned oldest_version = 0x020100;
  const unsigned version = hwloc_get_api_version();
  if (version < oldest_version || version >> 16 != HWLOC_API_VERSION >> 16 ||
      hwloc_topology_init(&topology_) != 0) {
    topology_ = nullptr;
    return;
  }
  // The x86 component would move this thread to each core in turn. On other processors there is
  // none, and this call fails.
  hwloc_topology_set_components(topology_, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  // All ranks must number alike, whatever their control groups allow.
  if (hwloc_topology_set_flags(topology_, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) != 0 ||
      (synthetic != nullptr && hwloc_topology_set_synthetic(topology_, synthetic) != 0) ||
      hwloc_topology_load(topology_) != 0) {
    hwloc_topology_destroy(std::exchange(topology_, nullptr));
  }
}

Topology::~Topology() {
  if (topology_ != nullptr) hwloc_topology_destroy(topology_);
}

Locality Topology::locate(const CoreSet& cores) const {
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> set(hwloc_bitmap_alloc(),
                                                                      hwloc_bitmap_free);
  Locality found;
  if (topology_ == nullptr || set == nullptr) return found;
  for (unsigned core = 0; core < cores.size(); ++core) {
    if (cores[core]) hwloc_bitmap_set(set.get(), core);
  }
  const bool has_third_level = hwloc_get_type_depth(topology_, HWLOC_OBJ_L3CACHE) >= 0;
  const hwloc_obj_type_t last_cache = has_third_level ? HWLOC_OBJ_L3CACHE : HWLOC_OBJ_L2CACHE;
  const hwloc_obj* around = hwloc_get_obj_covering_cpuset(topology_, set.get());
  for (; around != nullptr; around = around->parent) {
    const auto number = static_cast<std::int16_t>(around->logical_index);
    if (around->type == HWLOC_OBJ_PACKAGE) found.socket = number;
    if (around->type == last_cache) found.cache = number;
  }
  return found;
}

}  // namespace copse
