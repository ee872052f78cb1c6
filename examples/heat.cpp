// Heat spreads through a box that is periodic along its first axis and cold beyond its other walls.
// Each rank works on the inside of its block while the halos travel. Any number of ranks gives the
// same bits.
//
//   copse launch -n 6 heat
#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

#include "copse/copse.hpp"

namespace {

constexpr std::array<std::size_t, 3> cells{50, 47, 64};
constexpr int steps = 100;

using Index = std::array<std::size_t, 3>;  // within a block, from 1 on
using Temperatures = copse::SharedVector<double>;

// Each prime factor of the ranks goes to the axis that has the fewest so far.
copse::Distribution distribute(int ranks) {
  copse::Distribution box;
  for (const std::size_t length : cells) box.axes.push_back({.cells = length, .widths = {1, 1}});
  box.axes[0].periodic = true;
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor)
      std::ranges::min_element(box.axes, {}, &copse::Axis::ranks)->ranks *= factor;
  }
  return box;
}

struct Block {
  // Calls `visit` with the index of each cell, and its place in the array.
  void for_each(auto visit) const {
    for (std::size_t i = 1; i <= part.axes[0].cells; ++i) {
      for (std::size_t j = 1; j <= part.axes[1].cells; ++j) {
        for (std::size_t k = 1; k <= part.axes[2].cells; ++k)
          visit(Index{i, j, k}, i * part.axes[0].stride + j * part.axes[1].stride + k);
      }
    }
  }

  bool touches_halo(const Index& index) const {
    return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
      return index[axis] == 1 || index[axis] == part.axes[axis].cells;
    });
  }

  std::size_t number_in_box(const Index& index) const {
    std::size_t number = 0;
    for (int axis = 0; axis < 3; ++axis)
      number = number * cells[axis] + part.axes[axis].first + index[axis] - 1;
    return number;
  }

  void diffuse(const Temperatures& old, Temperatures& next, bool at_surface) const {
    for_each([&](const Index& index, std::size_t place) {
      if (touches_halo(index) != at_surface) return;
      double around = 0;
      for (const copse::Subdomain::Range& axis : part.axes)
        around += old[place - axis.stride] + old[place + axis.stride];
      next[place] = old[place] / 4 + around / 8;
    });
  }

  copse::Subdomain part;
};

void simulate(const copse::Communicator& world) {
  const copse::Distribution box = distribute(world.size());
  const Block block{box.subdomain(world.rank())};
  std::array fields{Temperatures(block.part.size), Temperatures(block.part.size)};
  const std::array halos{copse::Halo(world, box, {fields[0]}, {.corners = false}),
                         copse::Halo(world, box, {fields[1]}, {.corners = false})};
  block.for_each([&](const Index& index, std::size_t place) {
    fields[0][place] = block.number_in_box(index) % 1009 == 0 ? 1000 : 0;
  });

  for (int step = 0; step < steps; ++step) {
    const int now = step % 2;
    copse::Request exchange = halos[now].start();
    block.diffuse(fields[now], fields[1 - now], false);
    exchange.wait();
    block.diffuse(fields[now], fields[1 - now], true);
  }

  double hottest = 0;
  std::uint64_t checksum = 0;  // unlike a sum of doubles, it is the same in any order
  block.for_each([&](const Index& index, std::size_t place) {
    const double temperature = fields[steps % 2][place];
    hottest = std::max(hottest, temperature);
    checksum += std::bit_cast<std::uint64_t>(temperature) * (2 * block.number_in_box(index) + 1);
  });
  world.run(allreduce(copse::one(hottest), copse::one(hottest), copse::Operator::max));
  world.run(allreduce(copse::one(checksum), copse::one(checksum), copse::Operator::sum));
  if (world.rank() == 0)
    std::printf("after %d steps the hottest cell has %.6f, and the checksum is %016lx\n", steps,
                hottest, checksum);
}

}  // namespace

int main(int argc, char** argv) try {
  const copse::Runtime runtime(argc, argv);
  simulate(runtime.world());
} catch (const std::exception& error) {
  std::fprintf(stderr, "heat: %s\n", error.what());
  return 1;
}
