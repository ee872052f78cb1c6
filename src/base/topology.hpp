#pragma once

#include <compare>
#include <cstdint>

#include "base/immovable.hpp"
#include "base/machine.hpp"

struct hwloc_topology;

namespace copse {

// The socket and the last-level cache that hold all of a process's cores.
struct Locality {
  static constexpr std::int16_t several = -1;

  std::int16_t socket = several;
  std::int16_t cache = several;

  auto operator<=>(const Locality&) const = default;
};

// A machine's sockets and caches, as hwloc sees them. It takes milliseconds to load.
class Topology : Immovable {
 public:
  // This machine's, or one in hwloc's synthetic form, such as "pack:2 l3:8 core:8 pu:1".
  explicit Topology(const char* synthetic = nullptr);
  ~Topology();

  // `several` for all that hwloc cannot tell.
  Locality locate(const CoreSet& cores) const;

 private:
  hwloc_topology* topology_ = nullptr;
};

}  // namespace copse
