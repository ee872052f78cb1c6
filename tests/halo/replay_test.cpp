// What a replay waits for, and what it costs.
#include "base/posix.hpp"
#include "halo/trial.hpp"
#include "support/allocations.hpp"

namespace copse::test {

TEST_CASE("a replay allocates nothing, once each rank has been both early and late") {
  const Mapping shared(sizeof(std::atomic<int>));
  auto& counts_taken = *new (shared.data()) std::atomic<int>(0);
  on_each_transport(2, [&](const Runtime& runtime) {
    const Distribution slabs{{ring_of(2, 2).axes[0], ring_of(1, 5000).axes[0]}};
    SharedVector<double> cells(slabs.subdomain(0).size);
    for (const HaloRoute route : host_routes) {
      const long before_planning = allocations;
      const Halo halo(runtime.world(), slabs, {cells}, {.route = route});
      CHECK(allocations > before_planning);
      const auto replay = [&](int count, int late_microseconds) {
        for (int i = 0; i < count; ++i) {
          if (i % 3 == runtime.rank()) usleep(late_microseconds);
          (i % 2 == 0 ? halo.start() : halo.start_reverse()).wait();
        }
      };
      replay(6, 30'000);  // late even on a busy machine
      // The worker may still hold a request that it has ended, so the pool needs spare ones.
      for (std::array<Request, 4> kept; Request & request : kept) {
        request = halo.start();
        request.wait();
      }
      replay(60, 500);
      const long before = allocations;
      replay(60, 500);
      const long after = allocations;
      CHECK_MESSAGE(after == before, name(route));
      // The first to finish waits outside copse, or the other would have to keep its next message.
      const int count = ++counts_taken;
      CHECK(sleep_until([&] { return counts_taken >= count + count % 2; }));
    }
  });
}

TEST_CASE("a replay waits for neighbours only") {
  on_each_transport(4, [](const Runtime& runtime) {
    for (const HaloRoute route : host_routes)
      try_with_late_rank(runtime.world(), MemoryKind::shared, route);
  });
}

TEST_CASE("plans start in any order, notify once, and have one replay at a time") {
  on_each_transport(2, [](const Runtime& runtime) {
    const Communicator world = runtime.world();
    const int rank = world.rank();
    std::array<std::vector<int>, 2> cells{{{0, rank, 0}, {0, 10 + rank, 0}}};
    const std::array halos{Halo(world, ring_of(2, 1), {cells[0]}),
                           Halo(world, ring_of(2, 1), {cells[1]})};
    int notified = 0;
    std::array<Request, 2> requests;
    requests[0] = halos[rank].start(nullptr, {[&](const Status&) { ++notified; }});
    CHECK(thrown([&] { halos[rank].reverse(); }) ==
          Refusal{Fault::request, "before its last replay has ended"});
    world.run(barrier());
    requests[1] = halos[1 - rank].start();
    wait_all(requests);
    CHECK(notified == 1);
    CHECK(cells[0] == std::vector{1 - rank, rank, 1 - rank});
    CHECK(cells[1] == std::vector{11 - rank, 10 + rank, 11 - rank});
  });
}

TEST_CASE("a replay outlives its plan, and ends while the program calls nothing") {
  on_each_transport(2, [](const Runtime& runtime) {
    const Distribution slabs{{ring_of(2, 1).axes[0], {.cells = 100'000}}};
    std::vector<int> cells(300'000, runtime.rank());
    Request request = Halo(runtime.world(), slabs, {cells}).start();
    CHECK(sleep_until([&] { return request.is_done(); }));
    request.wait();
    CHECK(std::ranges::count(cells, 1 - runtime.rank()) == 200'000);
  });
}

}  // namespace copse::test
