#include <sched.h>

#include <thread>

#include "job.hpp"

namespace copse::test {

// is_done() only reads a flag.
TEST_CASE("offloaded operations complete while the programs call nothing") {
  on_each_transport(4, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const int rank = world.rank();
    const Offload offload(runtime);
    Words data = words(500'000, rank);
    const Words sent = words(100'000, rank);
    Words got(sent.size());
    const std::array requests{offload.start(world, bcast(data, 1)),
                              offload.send(world, rank ^ 1, 0, sent),
                              offload.receive(world, rank ^ 1, 0, got)};
    REQUIRE(sleep_until([&] { return std::ranges::all_of(requests, &Request::is_done); }));
    CHECK(data == words(data.size(), 1));
    CHECK(got == words(got.size(), rank ^ 1));
  });
}

TEST_CASE("the notifier of an offloaded operation runs when the program polls, on its thread") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Offload offload(runtime);
    std::vector<std::thread::id> notified_on;
    const Request first = offload.receive(world, 1 - world.rank(), 0, {}, [&](const Status&) {
      notified_on.push_back(std::this_thread::get_id());
    });
    const Request second = offload.receive(world, 1 - world.rank(), 0, {});
    for (int i = 0; i < 2; ++i) offload.send(world, 1 - world.rank(), 0, {}).detach();
    REQUIRE(sleep_until([&] { return second.is_done(); }));
    CHECK(notified_on.empty());
    runtime.poll();
    CHECK(notified_on == std::vector{std::this_thread::get_id()});
    CHECK(first.is_done());
  });
}

TEST_CASE("offloaded calls keep their order with direct ones") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Offload offload(runtime);
    for (int i = 0; i < 500; ++i) {
      std::array<int, 4> got{};
      got[2] = world.rank() == 0 ? i : -1;
      got[3] = world.rank() == 1 ? -i : -1;
      const std::array sent{i, -i};
      const int other = 1 - world.rank();
      std::array requests{
          offload.receive(world, other, 0, one(got[0])), world.start_receive(other, 0, one(got[1])),
          offload.send(world, other, 0, one(sent[0])), world.start_send(other, 0, one(sent[1])),
          offload.start(world, bcast(one(got[2]), 0))};
      world.run(bcast(one(got[3]), 1));
      wait_all(requests);
      REQUIRE(got == std::array{i, -i, i, -i});
    }
  });
}

TEST_CASE("a full queue refuses a command, and takes it once a place is free") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Offload offload(runtime, {.queue_length = 2});
    std::array requests{offload.receive(world, 0, 0, {}), offload.receive(world, 0, 1, {})};
    const auto send = [&] { offload.send(world, 0, 1, {}).wait(); };
    CHECK(thrown(send) == Refusal{Fault::full, "the offload queue is full: its 2 operations"});
    CHECK(requests[0].cancel());
    CHECK(requests[0].wait().is_cancelled);
    CHECK_FALSE(requests[1].test());
    send();
    CHECK(requests[1].wait().tag == 1);
  });
}

TEST_CASE("the worker is pinned for as long as the offload lasts") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    const int core = sched_getcpu();
    {
      const Offload offload(runtime, {.core = core});
      offload.start(runtime.world(), barrier()).wait();
      CHECK(workers_cores() == std::vector{std::to_string(core)});
    }
    CHECK(workers_cores() == std::vector{cores_of("/proc/self")});
    CHECK(thrown([&] { const Offload offload(runtime, {.core = 100'000}); }) ==
          Refusal{Fault::argument, "cannot run on core 100000"});
  });
}

}  // namespace copse::test
