// What a halo holds after a replay.
#include <set>

#include "halo/trial.hpp"

namespace copse::test {

TEST_CASE("random halos have every cell right, and the reverse is the exchange's adjoint") {
  for (const int ranks : {1, 2, 3, 4, 6}) {
    on_each_transport(ranks, [&](const Runtime& runtime) {
      for (std::uint64_t number = 0; number < 80; ++number) {
        const std::uint64_t seed = mix(ranks, number);
        INFO("case ", number);
        const bool is_shared =
            number % 3 == 0 || (number % 3 == 1 && mix(seed, runtime.rank()) % 2 == 0);
        try_halo(runtime.world(), HaloCase::random(ranks, seed),
                 is_shared ? MemoryKind::shared : MemoryKind::ordinary);
      }
    });
  }
}

TEST_CASE(
    "the random cases reach every number of dimensions, and both one and two ranks along a "
    "periodic one") {
  std::set<std::size_t> dimensions;
  std::set<int> periodic_ranks;
  for (std::uint64_t number = 0; number < 80; ++number) {
    const std::vector<Axis> axes = HaloCase::random(4, mix(4, number)).distribution.axes;
    dimensions.insert(axes.size());
    for (const Axis& axis : axes) {
      if (axis.periodic && axis.widths.lower > 0) periodic_ranks.insert(axis.ranks);
    }
  }
  CHECK(dimensions.size() == max_dimensions);
  CHECK(periodic_ranks == std::set{1, 2, 4});
}

TEST_CASE(
    "faces of many tiles are right on every route, with a communicator's ranks out of order") {
  on_each_transport(2, [](const Runtime& runtime) {
    const Communicator backwards = runtime.world().split(0, -runtime.rank());
    for (const HaloRoute route : host_routes) {
      INFO(name(route));
      const Distribution slabs{{{.cells = 20'000, .widths = {1, 1}},
                                {.cells = 7, .ranks = 2, .widths = {3, 2}, .periodic = true}}};
      try_halo(backwards, {slabs, {.route = route}, true}, MemoryKind::shared);
    }
  });
}

TEST_CASE("a subdomain says where its block and its cells are") {
  Distribution distribution{
      {{.cells = 7, .ranks = 2, .widths = {1, 2}}, {.cells = 10, .ranks = 3, .blocks = {2, 5, 3}}}};
  const auto numbers = [&](int rank) {
    const Subdomain part = distribution.subdomain(rank);
    std::vector<std::size_t> all{part.size};
    for (const auto& [coordinate, first, cells, extent, stride] : part.axes)
      all.insert(all.end(), {static_cast<std::size_t>(coordinate), first, cells, extent, stride});
    return all;
  };
  CHECK(numbers(4) == std::vector<std::size_t>{30, 1, 4, 3, 6, 5, 1, 2, 5, 5, 1});
  distribution.order = IndexOrder::fortran;
  CHECK(numbers(2) == std::vector<std::size_t>{21, 0, 0, 4, 7, 1, 2, 7, 3, 3, 7});
  CHECK(thrown([&] { distribution.subdomain(6); }) == Refusal{Fault::rank, "the grid has 0 to 5"});
}

TEST_CASE("the reverse adds by direction, whichever neighbour is late") {
  on_each_transport(3, [](const Runtime& runtime) {
    std::vector<double> cells(3);
    const Halo halo(runtime.world(), ring_of(3, 1), {cells});
    for (int late = 0; late < 3; ++late) {
      cells = {1e100, -1e100, 1};  // the 1 survives only if it is added last
      if (runtime.rank() == late) usleep(20'000);
      halo.reverse();
      CHECK(cells == std::vector<double>{1e100, 1, 1});
    }
  });
}

TEST_CASE("elements of any plain type are exchanged, and only numbers are added") {
  on_runtimes(2, shared_memory, [](const Runtime& runtime) {
    using Colour = std::array<char, 3>;
    const auto colour_of = [](int rank) { return Colour{'r', 'g', static_cast<char>(rank)}; };
    std::vector<Colour> cells{{}, colour_of(runtime.rank()), {}};
    const Halo halo(runtime.world(), ring_of(2, 1), {cells});
    CHECK(thrown([&] { halo.reverse(); }) ==
          Refusal{Fault::argument, "no sum for its arrays' type"});
    halo.exchange();
    const Colour other = colour_of(1 - runtime.rank());
    CHECK(cells == std::vector{other, colour_of(runtime.rank()), other});
  });
}

}  // namespace copse::test
