#include <thread>

#include "job.hpp"

namespace copse::test {

TEST_CASE("a request that the program completes is waited for together with copse's") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    auto [own, promise] = runtime.user_request();
    std::array requests{world.start_receive(world.rank(), 0, {}), std::move(own),
                        world.start(barrier())};
    CHECK(wait_any(requests).index == 2);
    CHECK_FALSE(requests[1].test());
    const std::jthread helper([&promise = promise] { promise.complete({.tag = 8}); });
    const Finished second = wait_any(requests);
    CHECK(second.index == 1);
    CHECK(second.status.tag == 8);
    world.send(world.rank(), 0, {});
    CHECK(wait_any(requests).index == 0);
    CHECK(thrown([&] { wait_any(requests); }) == Refusal{Fault::request, "all the requests"});
  });
}

TEST_CASE("a wait ends the first time that its condition holds") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    for (int looks = 1; looks < 200; ++looks) {
      int left = looks;
      runtime.wait_until([&] {
        --left;
        return left == 0 || left < -9;
      });
      REQUIRE(left == 0);
    }
  });
}

TEST_CASE("a notifier on another thread may start the next collective at once") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Persistent again = world.prepare(barrier());
    std::atomic<int> ended = 0;
    const auto count = [&](const Status&) { ++ended; };
    const std::jthread poller([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) runtime.poll();
    });
    for (int round = 1; round <= 20'000; ++round) {
      world.start(barrier(), [&](const Status&) { world.start(barrier(), count).detach(); })
          .detach();
      again.start([&](const Status&) { again.start(count).detach(); }).detach();
      runtime.wait_until([&] { return ended == 2 * round; });
    }
  });
}

TEST_CASE("a promise ends its request once, and fails it if it is dropped") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    auto kept = runtime.user_request();
    CHECK(thrown([&] { kept.first.status(); }) == Refusal{Fault::request, "until it is done"});
    kept.second.complete({.error = Error(Fault::resource, "no luck")});
    CHECK(thrown([&] { kept.second.complete(); }) == Refusal{Fault::request, "only once"});
    std::array requests{std::move(kept.first), runtime.user_request().first};
    CHECK(thrown([&] { wait_all(requests); }) == Refusal{Fault::resource, "no luck"});
    CHECK(requests[1].status().error == Refusal{Fault::request, "has been dropped"});
  });
}

TEST_CASE("an error that no request has taken is thrown by the next poll") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    world.start_receive(0, 0, {}).detach();
    world.send(0, 0, std::array{1});
    CHECK(thrown([&] { runtime.quiesce(); }) == Refusal{Fault::truncated, "has sent 4 bytes"});
    world.start(barrier(), [](const Status&) { throw std::runtime_error("oh dear"); }).wait();
    CHECK(thrown([&] { runtime.poll(); }) ==
          Refusal{Fault::callback, "a notifier has thrown: oh dear"});
  });
}

TEST_CASE("a notifier may start operations and wait for them, but not for quiescence") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Communicator inner = world.duplicate();
    int sum = world.rank() + 1;
    bool has_inner_notified = false;
    const auto notifier = [&](const Status&) {
      inner
          .start(allreduce(one(sum), one(sum), Operator::sum),
                 [&](const Status&) { has_inner_notified = true; })
          .wait();
      CHECK(has_inner_notified);
      CHECK(thrown([&] { runtime.quiesce(); }) == Refusal{Fault::request, "cannot call quiesce"});
    };
    world.start(barrier(), notifier).wait();
    CHECK(sum == 3);
  });
}

}  // namespace copse::test
