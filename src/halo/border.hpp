// Which cells pass between two ranks. Each of the two computes the same pieces from the
// distribution, so they never exchange that list.
#pragma once

#include <span>
#include <vector>

#include "datav/move.hpp"
#include "halo/grid.hpp"

namespace copse::halo {

// A face, an edge or a corner of one array, or a part of one. Corners go straight to the diagonal
// neighbour, so that nothing waits for an earlier dimension.
struct Piece {
  datav::Move move;  // from the owner's array to the halo, as offsets
  std::size_t array = 0;
  // The side of the block that the halo is on. It has a digit for each axis, in base 3 and with the
  // first axis foremost: 0 for below, 1 for level and 2 for above.
  int direction = 0;
  // The sort key: the array's index, plus the share of the face that comes before this part.
  double position = 0;
};

struct Border {
  int peer = 0;
  std::vector<Piece> own;   // this rank's cells in the peer's halo
  std::vector<Piece> halo;  // the peer's cells in this rank's
};

// The borders of `rank`, sorted by peer. Along a periodic axis, the rank may be its own peer.
std::vector<Border> borders_of(const Grid& grid, int rank, const HaloOptions& options,
                               std::span<const std::size_t> element_bytes);

std::size_t bytes_of(std::span<const Piece> pieces);

// Cuts pieces into parts of at most `most_bytes`, between elements, and sorts the parts by
// position. Opposite faces with short rows share cache lines, and this order copies them together.
std::vector<Piece> interleaved(std::span<const Piece> pieces, std::size_t most_bytes,
                               std::span<const std::size_t> element_bytes);

}  // namespace copse::halo
