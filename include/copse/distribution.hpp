// How an array is cut into blocks, and what a halo exchange does with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace copse {

constexpr std::size_t max_dimensions = 7;

// In cells, below and above a block.
struct Widths {
  std::size_t lower = 0;
  std::size_t upper = 0;
};

struct Axis {
  std::size_t cells = 0;  // of the whole array
  int ranks = 1;
  Widths widths{};
  bool periodic = false;
  // The cells of each of those ranks. Without them, blocks differ by one at most, longer ones
  // first.
  std::vector<std::size_t> blocks{};
};

// Which index varies fastest in memory: the last, or the first.
enum class IndexOrder : std::uint8_t { c, fortran };

// One rank's part of the array: a block with its halos around it, and no gaps.
struct Subdomain {
  struct Range {
    int coordinate;      // in the grid of ranks
    std::size_t first;   // the block's first cell, in the whole array
    std::size_t cells;   // of the block, which starts after the lower halo
    std::size_t extent;  // with both halos
    std::size_t stride;  // in elements
  };

  std::vector<Range> axes;
  std::size_t size = 0;  // in elements
};

// It is the same on all ranks. They fill the grid as in MPI_Cart_create: the last axis fastest.
struct Distribution {
  std::vector<Axis> axes;
  IndexOrder order = IndexOrder::c;

  // Throws if the axes make no sense, or the grid has no such rank.
  Subdomain subdomain(int rank) const;
};

// How data travels between two ranks.
enum class HaloRoute : std::uint8_t {
  local,     // from a rank to itself
  direct,    // out of the neighbour's array, which is a SharedVector
  buffered,  // through shared memory
  ipc,       // from one GPU to another
  gathered,  // in messages that are made straight from the array
  packed,    // in messages, through buffers
};

std::string_view name(HaloRoute route);

// They are the same on all ranks.
struct HaloOptions {
  bool corners = true;           // false: only the faces
  std::vector<Widths> widths{};  // to update, for each axis, if not the whole halo
  // Taken wherever it is possible, whatever the thresholds say.
  std::optional<HaloRoute> route{};
};

struct HaloNeighbor {
  int rank;
  HaloRoute route;
  std::size_t sent_bytes;  // in an exchange
  std::size_t received_bytes;
};

}  // namespace copse
