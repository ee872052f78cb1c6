#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "base/immovable.hpp"
#include "base/machine.hpp"

struct hwloc_topology;

namespace copse {

// The parts of a node that ranks may share, from the smallest to the largest.
enum class Domain : std::uint8_t { cache, numa_node, socket, node };
inline constexpr std::array all_domains{Domain::cache, Domain::numa_node, Domain::socket,
                                        Domain::node};

// The socket, the NUMA node and the last-level cache that hold all of a process's cores.
struct Locality {
  static constexpr int several = -1;

  // Two processes share a domain if this is equal. A cache that spans NUMA nodes counts as several.
  Locality up_to(Domain domain) const {
    Locality kept;
    if (domain <= Domain::socket) kept.socket = socket;
    if (domain <= Domain::numa_node) kept.numa_node = numa_node;
    if (domain <= Domain::cache) kept.cache = cache;
    return kept;
  }

  auto operator<=>(const Locality&) const = default;

  std::int8_t socket = several;
  std::int8_t numa_node = several;
  std::int16_t cache = several;
};

// A machine's sockets, NUMA nodes and caches, as hwloc sees them. It takes milliseconds to load.
class Topology : Immovable {
 public:
  // This machine's, or else the one that is described: by the path of a file from `lstopo`, which
  // ends in .xml, or in hwloc's synthetic form, such as "pack:2 l3:8 core:8 pu:1".
  explicit Topology(const std::string& description = "");
  ~Topology();

  // `several` for all that hwloc cannot tell.
  Locality locate(const CoreSet& cores) const;
  // Of each core, in order. Throws a setting fault if hwloc cannot read the description, and
  // without one returns none if it cannot tell.
  static std::vector<Locality> cores_of(const std::string& description);

 private:
  hwloc_topology* topology_ = nullptr;
};

}  // namespace copse
