// Which route a border takes, and how the border is cut into tiles for that route.
#pragma once

#include <optional>
#include <vector>

#include "halo/border.hpp"

namespace copse::halo {

// Where a rank's arrays are.
enum class MemoryKind : std::uint8_t { ordinary, shared, gpu };

// What the choice of a route depends on, besides the border. The choice is symmetric in `own` and
// `peers`, so that both ranks make the same one.
struct Pairing {
  bool is_in_node = false;
  MemoryKind own = MemoryKind::ordinary;
  MemoryKind peers = MemoryKind::ordinary;
  bool kernel_copy_pays = false;

  bool has_gpu() const { return own == MemoryKind::gpu || peers == MemoryKind::gpu; }
};

// The route of a border with another rank. `requested` is taken if it is possible.
HaloRoute choose_route(const Border& border, const Pairing& pairing,
                       std::optional<HaloRoute> requested);

using TilePieces = std::vector<Piece>;  // the pieces that one tile holds

std::vector<TilePieces> cut_into_tiles(std::span<const Piece> pieces, HaloRoute route, bool has_gpu,
                                       std::span<const std::size_t> element_bytes);

}  // namespace copse::halo
