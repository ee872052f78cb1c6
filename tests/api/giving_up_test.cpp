// Timeouts, and ranks that leave a communicator or the job.
#include <thread>

#include "job.hpp"

namespace copse::test {
namespace {

constexpr std::chrono::milliseconds short_timeout(50);

Collective with_timeout(Collective collective, std::chrono::milliseconds timeout = short_timeout) {
  collective.timeout = timeout;
  return collective;
}

// Its watchdogs answer sooner than by default.
const Environment quick_answers{{"COPSE_STALL_SECONDS", "2"}};

}  // namespace

TEST_CASE("a collective that times out names the missing rank, and fails on all ranks") {
  on_runtimes(3, quick_answers, [](Runtime& runtime) {
    for (const bool is_blocking : {true, false}) {
      const Communicator timed = runtime.world().duplicate();
      runtime.world().run(barrier());
      const auto call = [&, collective = with_timeout(barrier(), 10 * short_timeout)] {
        if (is_blocking) return timed.run(collective);
        timed.start(collective).wait();
      };
      const Refusal timeout{Fault::timeout, "not arrived: rank 1 on "};
      if (runtime.rank() != 1) CHECK(thrown(call) == timeout);
      runtime.world().run(barrier());
      if (runtime.rank() == 1) CHECK(sleep_until([&] { return thrown(call) == timeout; }));
    }
  });
}

TEST_CASE("a collective that has ended does not time out later") {
  on_runtimes(2, quick_answers, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const std::chrono::milliseconds timeout(1000);
    world.run(barrier());
    Request kept = world.start(with_timeout(barrier(), timeout));
    kept.wait();
    world.run(with_timeout(barrier(), timeout));
    if (world.rank() == 1) std::this_thread::sleep_for(2 * timeout);
    CHECK_NOTHROW(world.run(barrier()));
    CHECK(thrown([&] { (void)world.prepare(with_timeout(barrier())); }) ==
          Refusal{Fault::argument, "no timeout"});
  });
}

TEST_CASE("a wait that times out says whom it waits for, and the operation goes on") {
  on_runtimes(2, quick_answers, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    int value = world.rank();
    if (world.rank() == 1) {
      world.wait(0);
      world.send(0, 0, one(value));
      world.start(barrier()).wait();
      return;
    }
    Request receive = world.start_receive(1, 0, one(value));
    Request collective = world.start(barrier());
    CHECK(thrown([&] { receive.wait(short_timeout); }) ==
          Refusal{Fault::timeout, "after 50 ms in a receive from rank 1"});
    CHECK(thrown([&] { collective.wait(short_timeout); }) ==
          Refusal{Fault::timeout, "not arrived: rank 1"});
    world.post(1, 0);
    CHECK(receive.wait(std::chrono::minutes(1)).source == 1);
    CHECK(value == 1);
    runtime.serve_until([&] { return collective.is_done(); });
    CHECK_FALSE(collective.status().error);
  });
}

TEST_CASE("a rank that leaves a communicator spares the calls that it has made, and no later one") {
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    const Communicator left = runtime.world().duplicate();
    int value = runtime.rank();
    if (runtime.rank() == 1) {
      left.run(bcast(one(value), 1));
      left.leave("it is done");
    }
    runtime.quiesce();
    if (runtime.rank() == 1) return;
    left.run(bcast(one(value), 1));
    CHECK(value == 1);
    CHECK(thrown([&] { left.run(barrier()); }) == Refusal{Fault::revoked, "rank 1: it is done"});
  });
}

TEST_CASE("another thread can revoke a collective that is under way") {
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    const Communicator revoked = runtime.world().duplicate();
    if (runtime.rank() == 1) return;
    const std::jthread revoker([&] {
      std::this_thread::sleep_for(short_timeout);
      revoked.revoke("enough");
    });
    CHECK(thrown([&] { revoked.run(barrier()); }) == Refusal{Fault::revoked, "enough"});
  });
}

TEST_CASE("a rank that abandons the job tells the others why, and all can start again") {
  on_ranks(3, [](const Bootstrap& bootstrap) {
    Runtime first(bootstrap);
    if (first.rank() != 1) {
      CHECK(thrown([&] { first.world().receive(1, 0, {}); }) ==
            Refusal{Fault::revoked, "rank 1: no data"});
    }
    first.abandon("no data");
    CHECK(thrown([&] { first.serve_until([] { return false; }); }) ==
          Refusal{Fault::finished, "finished"});
    const Runtime second(bootstrap);
    CHECK(second.world().allgatherv(std::array{second.rank()}).values == std::vector{0, 1, 2});
  });
}

}  // namespace copse::test
