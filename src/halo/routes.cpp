#include "halo/routes.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "copse/arithmetic.hpp"
#include "node/loan.hpp"

namespace copse {

std::string_view name(HaloRoute route) {
  constexpr std::array names{"local", "direct", "buffered", "ipc", "gathered", "packed"};
  return names.at(static_cast<std::size_t>(route));
}

namespace halo {
namespace {

// To read shorter rows in place fetches more of the neighbour's cache lines than to pack them does
// (bench/halo routes).
constexpr std::size_t shortest_direct_row_bytes = 64;
// Shorter faces are faster in one message than in one each (bench/halo routes).
constexpr std::size_t shortest_gathered_face_bytes = 256 * kib;

struct TileSizes {
  std::size_t piece_bytes;
  std::size_t tile_bytes;  // a tile holds at least one piece, however long
};

TileSizes tile_sizes_for(HaloRoute route, bool has_gpu) {
  constexpr std::size_t whole = std::numeric_limits<std::size_t>::max();
  if (route == HaloRoute::gathered) return {whole, 0};
  if (route == HaloRoute::ipc || (has_gpu && route == HaloRoute::local)) return {whole, whole};
  // Not measured: some ten times the length that PCIe moves while a kernel is launched.
  if (has_gpu) return {mib, mib};
  // Shorter tiles are slower in bench/halo, and longer ones no faster.
  return route == HaloRoute::packed ? TileSizes{32 * kib, 512 * kib}
                                    : TileSizes{32 * kib, 64 * kib};
}

bool is_possible(HaloRoute route, const Pairing& pairing) {
  const auto are_both = [&](MemoryKind memory_kind) {
    return pairing.own == memory_kind && pairing.peers == memory_kind;
  };
  switch (route) {
    case HaloRoute::local: return false;
    case HaloRoute::direct: return pairing.is_in_node && are_both(MemoryKind::shared);
    case HaloRoute::buffered: return pairing.is_in_node && !pairing.has_gpu();
    case HaloRoute::ipc: return pairing.is_in_node && are_both(MemoryKind::gpu);
    case HaloRoute::gathered: return !pairing.has_gpu();
    case HaloRoute::packed: break;
  }
  return true;
}

}  // namespace

HaloRoute choose_route(const Border& border, const Pairing& pairing,
                       std::optional<HaloRoute> requested) {
  using enum HaloRoute;
  if (requested && is_possible(*requested, pairing)) return *requested;
  std::size_t bytes = 0;
  std::size_t rows = 0;
  for (const std::vector<Piece>* const pieces : {&border.own, &border.halo}) {
    bytes += bytes_of(*pieces);
    for (const Piece& piece : *pieces) rows += piece.move.bytes() / piece.move.row_bytes;
  }
  if (is_possible(direct, pairing) && bytes >= rows * shortest_direct_row_bytes) return direct;
  // A driver would only pack a message that has gaps.
  const bool has_gaps = rows > border.own.size() + border.halo.size();
  if (is_possible(buffered, pairing)) {
    const bool is_lent =
        pairing.kernel_copy_pays && bytes >= rows * node::Loan::least_bytes_by_kernel;
    return is_lent && !has_gaps ? gathered : buffered;
  }
  if (is_possible(ipc, pairing)) return ipc;
  const bool has_one_face = border.own.size() <= 1 && border.halo.size() <= 1;
  const bool gathers = !has_gaps && (has_one_face || bytes >= rows * shortest_gathered_face_bytes);
  return gathers && is_possible(gathered, pairing) ? gathered : packed;
}

std::vector<TilePieces> cut_into_tiles(std::span<const Piece> pieces, HaloRoute route, bool has_gpu,
                                       std::span<const std::size_t> element_bytes) {
  const TileSizes sizes = tile_sizes_for(route, has_gpu);
  std::vector<TilePieces> tiles;
  std::size_t filled_bytes = 0;
  for (const Piece& piece : interleaved(pieces, sizes.piece_bytes, element_bytes)) {
    if (tiles.empty() || filled_bytes + piece.move.bytes() > sizes.tile_bytes) {
      tiles.emplace_back();
      filled_bytes = 0;
    }
    tiles.back().push_back(piece);
    filled_bytes += piece.move.bytes();
  }
  return tiles;
}

}  // namespace halo
}  // namespace copse
