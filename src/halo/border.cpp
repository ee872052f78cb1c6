#include "halo/border.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "copse/arithmetic.hpp"

namespace copse::halo {
namespace {

std::vector<int> steps_of(int direction, std::size_t dimensions) {
  std::vector<int> steps(dimensions);
  for (std::size_t i = dimensions; i-- > 0; direction /= 3) steps[i] = direction % 3 - 1;
  return steps;
}

// What goes into one side of a rank's halo.
struct Flow {
  const Grid& grid;
  const HaloOptions& options;
  std::span<const int> steps;
  Subdomain owner;
  Subdomain receiver;

  datav::Move move(std::size_t element_bytes) const {
    const auto bytes = [&](std::size_t elements) {
      return static_cast<std::ptrdiff_t>(elements * element_bytes);
    };
    datav::Move box{.row_bytes = element_bytes};
    for (const std::size_t i : grid.memory_order()) {
      const Widths declared = grid.axes()[i].widths;
      const Widths updated = options.widths.empty() ? declared : options.widths[i];
      const Subdomain::Range& from = owner.axes[i];
      const Subdomain::Range& to = receiver.axes[i];
      std::size_t count = to.cells;
      std::size_t source = declared.lower;
      std::size_t target = declared.lower;
      if (steps[i] < 0) {
        count = updated.lower;
        source += from.cells - count;
        target -= count;
      } else if (steps[i] > 0) {
        count = updated.upper;
        target += to.cells;
      }
      box.from.start += bytes(source * from.stride);
      box.to.start += bytes(target * to.stride);
      box.repeat(count, bytes(from.stride), bytes(to.stride));
    }
    return box;
  }

  void add_to(std::vector<Piece>& pieces, int direction,
              std::span<const std::size_t> element_bytes) const {
    for (std::size_t array = 0; array < element_bytes.size(); ++array) {
      const datav::Move box = move(element_bytes[array]);
      if (box.bytes() > 0) pieces.push_back({box, array, direction, static_cast<double>(array)});
    }
  }
};

}  // namespace

std::vector<Border> borders_of(const Grid& grid, int rank, const HaloOptions& options,
                               std::span<const std::size_t> element_bytes) {
  const std::size_t dimensions = grid.axes().size();
  const Subdomain here = grid.subdomain(rank);
  std::map<int, Border> by_peer;
  for (int direction = 0; direction < power(3, static_cast<int>(dimensions)); ++direction) {
    const std::vector<int> steps = steps_of(direction, dimensions);
    const std::size_t crossed = dimensions - std::ranges::count(steps, 0);
    if (crossed == 0 || (crossed > 1 && !options.corners)) continue;
    std::vector<int> back(dimensions);
    std::ranges::transform(steps, back.begin(), std::negate());
    if (const auto owner = grid.neighbor(rank, steps)) {
      Flow{grid, options, steps, grid.subdomain(*owner), here}.add_to(by_peer[*owner].halo,
                                                                      direction, element_bytes);
    }
    if (const auto receiver = grid.neighbor(rank, back)) {
      Flow{grid, options, steps, here, grid.subdomain(*receiver)}.add_to(by_peer[*receiver].own,
                                                                         direction, element_bytes);
    }
  }
  std::vector<Border> borders;
  for (auto& [peer, border] : by_peer) {
    border.peer = peer;
    if (!border.own.empty() || !border.halo.empty()) borders.push_back(std::move(border));
  }
  return borders;
}

std::size_t bytes_of(std::span<const Piece> pieces) {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces) bytes += piece.move.bytes();
  return bytes;
}

std::vector<Piece> interleaved(std::span<const Piece> pieces, std::size_t most_bytes,
                               std::span<const std::size_t> element_bytes) {
  std::vector<Piece> parts;
  for (const Piece& whole : pieces) {
    std::size_t before = 0;
    for (const datav::Move& move : whole.move.split(most_bytes, element_bytes[whole.array])) {
      const double share = static_cast<double>(before) / static_cast<double>(whole.move.bytes());
      parts.push_back({move, whole.array, whole.direction, whole.position + share});
      before += move.bytes();
    }
  }
  std::ranges::stable_sort(parts, {}, &Piece::position);
  return parts;
}

}  // namespace copse::halo
