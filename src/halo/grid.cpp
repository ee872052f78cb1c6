#include "halo/grid.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"

namespace copse::halo {
namespace {

// More than any machine has, and few enough that no offset in bytes overflows.
constexpr std::size_t most_cells = std::size_t{1} << 48;

void spell_out_blocks(Axis& axis, std::size_t dimension) {
  const auto ranks = static_cast<std::size_t>(axis.ranks);
  if (axis.blocks.empty()) {
    axis.blocks.assign(ranks, axis.cells / ranks);
    std::fill_n(axis.blocks.begin(), axis.cells % ranks, axis.cells / ranks + 1);
  }
  if (axis.blocks.size() != ranks) {
    fail(Fault::argument, "dimension {} has {} blocks for {} ranks", dimension, axis.blocks.size(),
         ranks);
  }
  if (std::ranges::max(axis.blocks) > axis.cells ||
      std::accumulate(axis.blocks.begin(), axis.blocks.end(), std::size_t{0}) != axis.cells) {
    fail(Fault::argument, "the blocks of dimension {} do not add up to its {} cells", dimension,
         axis.cells);
  }
}

// A block fills the lower halo of the next one, and the upper halo of the one before.
void require_wide_blocks(const Axis& axis, std::size_t dimension) {
  for (int block = 0; block < axis.ranks; ++block) {
    const std::size_t needed =
        std::max(axis.periodic || block + 1 < axis.ranks ? axis.widths.lower : 0,
                 axis.periodic || block > 0 ? axis.widths.upper : 0);
    if (needed <= axis.blocks[block]) continue;
    fail(Fault::argument, "dimension {} has a halo of {} cells, but block {} along it has only {}",
         dimension, needed, block, axis.blocks[block]);
  }
}

}  // namespace

Grid::Grid(Distribution distribution) : distribution_(std::move(distribution)) {
  if (axes().empty() || axes().size() > max_dimensions)
    fail(Fault::argument, "an array has 1 to {} dimensions, not {}", max_dimensions, axes().size());
  double cells = 1;
  for (std::size_t dimension = 0; Axis & axis : distribution_.axes) {
    if (axis.ranks < 1 || __builtin_mul_overflow(ranks_, axis.ranks, &ranks_))
      fail(Fault::argument, "dimension {} cannot have {} ranks", dimension, axis.ranks);
    spell_out_blocks(axis, dimension);
    require_wide_blocks(axis, dimension);
    cells *= std::max(static_cast<double>(std::ranges::max(axis.blocks)) +
                          static_cast<double>(axis.widths.lower) +
                          static_cast<double>(axis.widths.upper),
                      1.0);
    if (cells > most_cells)
      fail(Fault::argument, "with dimension {}, a block and its halos have over 2^48 cells",
           dimension);
    ++dimension;
  }
}

std::vector<std::size_t> Grid::memory_order() const {
  std::vector<std::size_t> order(axes().size());
  std::iota(order.begin(), order.end(), 0);
  if (distribution_.order == IndexOrder::c) std::ranges::reverse(order);
  return order;
}

std::vector<int> Grid::coordinates(int rank) const {
  std::vector<int> all(axes().size());
  for (std::size_t i = all.size(); i-- > 0; rank /= axes()[i].ranks)
    all[i] = rank % axes()[i].ranks;
  return all;
}

Subdomain Grid::subdomain(int rank) const {
  if (rank < 0 || rank >= ranks_)
    fail(Fault::rank, "there is no rank {}: the grid has 0 to {}", rank, ranks_ - 1);
  const std::vector<int> place = coordinates(rank);
  Subdomain part{std::vector<Subdomain::Range>(place.size()), 1};
  for (const std::size_t i : memory_order()) {
    const Axis& axis = axes()[i];
    const auto block = axis.blocks.begin() + place[i];
    part.axes[i] = {.coordinate = place[i],
                    .first = std::accumulate(axis.blocks.begin(), block, std::size_t{0}),
                    .cells = *block,
                    .extent = axis.widths.lower + *block + axis.widths.upper,
                    .stride = part.size};
    part.size *= part.axes[i].extent;
  }
  return part;
}

std::optional<int> Grid::neighbor(int rank, std::span<const int> steps) const {
  const std::vector<int> place = coordinates(rank);
  int found = 0;
  for (std::size_t i = 0; i < place.size(); ++i) {
    const Axis& axis = axes()[i];
    const int coordinate = place[i] + steps[i];
    if (!axis.periodic && (coordinate < 0 || coordinate >= axis.ranks)) return {};
    found = found * axis.ranks + (coordinate + axis.ranks) % axis.ranks;
  }
  return found;
}

}  // namespace copse::halo

copse::Subdomain copse::Distribution::subdomain(int rank) const {
  return halo::Grid(*this).subdomain(rank);
}
