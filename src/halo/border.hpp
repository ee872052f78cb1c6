// Which cells pass between two ranks. Both work that out alike, so they never have to say it.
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
  // The array's number, and the share of the face that comes before this part.
  double position = 0;
};

struct Border {
  int peer = 0;
  std::vector<Piece> own;   // this rank's cells in the peer's halo
  std::vector<Piece> halo;  // the peer's cells in this rank's
};

// In the order of the peers, among which may be the rank itself.
std::vector<Border> borders_of(const Grid& grid, int rank, const HaloOptions& options,
                               std::span<const std::size_t> element_bytes);

std::size_t bytes_of(std::span<const Piece> pieces);

// Cuts pieces to a length, between elements, and sorts the parts by position. Opposite faces with
// short rows share cache lines, and so are then worked on together.
std::vector<Piece> interleaved(std::span<const Piece> pieces, std::size_t most_bytes,
                               std::span<const std::size_t> element_bytes);

}  // namespace copse::halo
