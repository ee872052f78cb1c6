// Which route a border takes, and how it is cut for that.
#pragma once

#include <optional>
#include <vector>

#include "halo/border.hpp"

namespace copse::halo {

// Where a rank's arrays are.
enum class Housing : std::uint8_t { ordinary, shared, gpu };

// All that the choice depends on. Both ranks know it, and it does not matter which is which.
struct Pairing {
  bool is_in_node = false;
  Housing own = Housing::ordinary;
  Housing peers = Housing::ordinary;

  bool has_gpu() const { return own == Housing::gpu || peers == Housing::gpu; }
};

// Of a border with another rank.
HaloRoute choose_route(const Border& border, const Pairing& pairing, std::optional<HaloRoute> wish);

using Load = std::vector<Piece>;  // of one tile

std::vector<Load> cut_into_loads(std::span<const Piece> pieces, HaloRoute route, bool has_gpu,
                                 std::span<const std::size_t> element_bytes);

}  // namespace copse::halo
