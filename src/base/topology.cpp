#include "base/topology.hpp"

#include <hwloc.h>

#include <memory>
#include <utility>

#include "base/error.hpp"

namespace copse {

namespace {

bool describe(hwloc_topology_t topology, const std::string& description) {
  if (description.ends_with(".xml"))
    return hwloc_topology_set_xml(topology, description.c_str()) == 0;
  return description.empty() || hwloc_topology_set_synthetic(topology, description.c_str()) == 0;
}

Locality locality_around(hwloc_topology_t topology, const hwloc_obj* around) {
  const bool has_third_level = hwloc_get_type_depth(topology, HWLOC_OBJ_L3CACHE) >= 0;
  const hwloc_obj_type_t last_cache = has_third_level ? HWLOC_OBJ_L3CACHE : HWLOC_OBJ_L2CACHE;
  Locality found;
  for (; around != nullptr; around = around->parent) {
    if (around->type == HWLOC_OBJ_PACKAGE)
      found.socket = static_cast<std::int8_t>(around->logical_index);
    if (around->type == last_cache) found.cache = static_cast<std::int16_t>(around->logical_index);
    // hwloc hangs a NUMA node beside the object that has its cores.
    if (around->memory_first_child != nullptr && found.numa_node == Locality::several)
      found.numa_node = static_cast<std::int8_t>(around->memory_first_child->logical_index);
  }
  return found;
}

}  // namespace

Topology::Topology(const std::string& description) {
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
      !describe(topology_, description) || hwloc_topology_load(topology_) != 0) {
    hwloc_topology_destroy(std::exchange(topology_, nullptr));
  }
}

Topology::~Topology() {
  if (topology_ != nullptr) hwloc_topology_destroy(topology_);
}

Locality Topology::locate(const CoreSet& cores) const {
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> set(hwloc_bitmap_alloc(),
                                                                      hwloc_bitmap_free);
  if (topology_ == nullptr || set == nullptr) return {};
  for (unsigned core = 0; core < cores.size(); ++core) {
    if (cores[core]) hwloc_bitmap_set(set.get(), core);
  }
  return locality_around(topology_, hwloc_get_obj_covering_cpuset(topology_, set.get()));
}

std::vector<Locality> Topology::cores_of(const std::string& description) {
  const Topology loaded(description);
  hwloc_topology* const topology = loaded.topology_;
  if (topology == nullptr && !description.empty()) {
    fail(Fault::setting,
         "hwloc cannot read '{}'. Name a file from `lstopo node.xml`, or describe a node as in "
         "\"pack:2 numa:4 l3:2 core:8 pu:1\"",
         description);
  }
  std::vector<Locality> cores;
  if (topology == nullptr) return cores;
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (unsigned core = 0; core < hwloc_get_nbobjs_by_depth(topology, depth); ++core)
    cores.push_back(locality_around(topology, hwloc_get_obj_by_depth(topology, depth, core)));
  return cores;
}

}  // namespace copse
