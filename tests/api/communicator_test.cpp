#include "job.hpp"

namespace copse::test {
namespace {

// The members' ranks in the world, found by a collective.
std::vector<int> members(const Runtime& runtime, const Communicator& communicator) {
  return communicator.allgatherv(std::array{runtime.rank()}).values;
}

}  // namespace

TEST_CASE("a split orders ranks by key and then by rank, and leaves out negative colours") {
  on_each_transport(6, [](Runtime& runtime) {
    constexpr std::array colours{7, 0, 7, -1, 0, 7};
    constexpr std::array keys{5, 1, -2, 0, 1, 5};
    const int rank = runtime.rank();
    const Communicator part = runtime.world().split(colours.at(rank), keys.at(rank));
    REQUIRE(static_cast<bool>(part) == (rank != 3));
    if (!part) return;
    const std::vector expected = colours.at(rank) == 7 ? std::vector{2, 0, 5} : std::vector{1, 4};
    CHECK(members(runtime, part) == expected);
    CHECK(members(runtime, part.duplicate()) == expected);
    CHECK(expected[part.rank()] == rank);
  });
}

TEST_CASE("only its members make a communicator from a group, and groups may overlap") {
  on_each_transport(4, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    for (const std::vector<int>& group : {std::vector{3, 0}, {1, 3, 2}, {3, 0}, {2}}) {
      if (std::ranges::count(group, world.rank()) > 0) {
        CHECK(members(runtime, world.from_group(group)) == group);
      } else {
        CHECK(thrown([&] { world.from_group(group); }) == Refusal{Fault::rank, "not in the group"});
      }
    }
  });
}

TEST_CASE("a split is not confused with a group of the same ranks, nor with another split") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const int other = 1 - world.rank();
    const std::array both{0, 1};
    std::array<Communicator, 3> all;
    if (world.rank() == 0) all[0] = world.from_group(both);
    all[1] = world.split(0);
    world.split(world.rank() - 1);  // it leaves out rank 0
    all[2] = world.split(0);
    if (world.rank() == 1) all[0] = world.from_group(both);
    for (std::size_t i = 0; i < all.size(); ++i) all.at(i).send(other, 0, one(i));
    for (std::size_t i = all.size(); i-- > 0;) {
      std::size_t got = SIZE_MAX;
      all.at(i).receive(other, 0, one(got));
      CHECK(got == i);
    }
  });
}

TEST_CASE("the messages of different communicators never meet, nor do messages and posts") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const std::array both{0, 1};
    const std::array all{world,          world.duplicate(),      world.duplicate(),
                         world.split(0), world.from_group(both), world.from_group(both)};
    const int other = 1 - world.rank();
    world.post(other, 0);
    for (std::size_t i = 0; i < all.size(); ++i) all.at(i).send(other, 0, one(i));
    for (std::size_t i = all.size(); i-- > 0;) {
      std::size_t got = SIZE_MAX;
      all.at(i).receive(any_source, any_tag, one(got));
      CHECK(got == i);
    }
    CHECK(world.wait().source == other);
  });
}

TEST_CASE("a communicator lists the ranks that share memory with this one") {
  on_runtimes(5, mixed, [](Runtime& runtime) {
    const bool is_first = runtime.rank() < 3;
    CHECK(runtime.world().local_ranks() == (is_first ? std::vector{0, 1, 2} : std::vector{3, 4}));
    CHECK(runtime.world().split(0, -runtime.rank()).local_ranks() ==
          (is_first ? std::vector{2, 3, 4} : std::vector{0, 1}));
  });
  on_runtimes(2, network, [](Runtime& runtime) {
    CHECK(runtime.world().local_ranks() == std::vector{runtime.rank()});
  });
}

}  // namespace copse::test
