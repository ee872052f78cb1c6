// Ranks that die, and ranks that only seem to.
#include <pthread.h>

#include <csignal>
#include <thread>

#include "job.hpp"

namespace copse::test {
namespace {

using namespace std::chrono_literals;

// To the kernel this is a death like any other, but the launcher lets the other ranks go on.
[[noreturn]] void vanish() { _exit(0); }

// No address space has room for such stacks.
void forbid_threads() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{1} << 60);
  REQUIRE(pthread_setattr_default_np(&attributes) == 0);
  pthread_attr_destroy(&attributes);
  REQUIRE_THROWS_AS(std::jthread([] {}), std::system_error);
}

// All other ranks then call `wait`, which must throw an error that names the victim.
void check_loss(int victim, const std::function<void(const Communicator&)>& wait) {
  for (const Environment& environment : {shared_memory, mixed}) {
    on_ranks(5, [&, options = options_of(environment)](const Bootstrap& bootstrap) {
      Runtime runtime(bootstrap, options);
      for (int call = 0; call < 10; ++call)
        runtime.world().run(barrier());  // gives the communicator its shared segment
      if (runtime.rank() == victim) vanish();
      const std::optional<Error> error = thrown([&] { wait(runtime.world()); });
      // The provider may be the first to find a connection broken.
      CHECK(error == Refusal{Fault::transport,
                             environment.empty() ? fmt::format("rank {} on ", victim) : "rank "});
      CHECK(thrown([&] { runtime.finish(); }) == Refusal{Fault::transport, "rank "});
    });
  }
}

}  // namespace

TEST_CASE("a rank's death ends a blocking collective on all others") {
  check_loss(3, [](const Communicator& world) { world.run(barrier()); });
}

TEST_CASE("a rank's death ends requests, and the calls that follow them") {
  check_loss(0, [](const Communicator& world) {
    Words values = words(100'000, 0);
    std::array requests{world.start(allreduce(values, values, Operator::sum)),
                        world.start(barrier())};
    CHECK(thrown([&] { requests[1].wait(); }).has_value());
    CHECK(thrown([&] { requests[0].wait(); }).has_value());
    world.run(bcast(values, world.rank()));
  });
}

TEST_CASE("a rank's death ends a receive from anyone") {
  check_loss(4, [](const Communicator& world) { world.receive(any_source, any_tag, Output()); });
}

TEST_CASE("a rank's death ends a halo, though a child of that rank lives on") {
  on_ranks(2, [](const Bootstrap& bootstrap) {
    Runtime runtime(bootstrap);
    std::vector<int> cells(3);
    const Halo halo(runtime.world(), {{{.cells = 2, .ranks = 2, .widths = {1, 1}}}}, {cells});
    pid_t child = runtime.rank() == 1 ? fork() : -1;
    if (child == 0) {
      std::this_thread::sleep_for(20s);
      vanish();
    }
    runtime.world().run(bcast(one(child), 1));
    if (runtime.rank() == 1) vanish();
    CHECK(thrown([&] { halo.exchange(); }) ==
          Refusal{Fault::transport, "has died, or has ended without finishing"});
    CHECK(sleep_until(
        [&] { return read_file(fmt::format("/proc/{}/status", child)) == Has{"(sleeping)"}; }));
    kill(child, SIGKILL);
    CHECK(thrown([&] { runtime.finish(); }).has_value());
  });
}

TEST_CASE("a rank that is stopped for longer than the limit is not taken for dead") {
  for (Environment environment : {shared_memory, network}) {
    environment["COPSE_LINK_SECONDS"] = "2";
    on_runtimes(2, environment, [&](const Runtime& runtime) {
      with_rank_1_stopped(
          runtime, [&] { std::this_thread::sleep_for(environment.size() > 1 ? 3500ms : 1s); });
      int sum = 1;
      runtime.world().run(allreduce(one(sum), one(sum), Operator::sum));
      CHECK(sum == 2);
    });
  }
}

TEST_CASE("a rank that has finished is not missed, even if it could start no thread") {
  on_ranks(4, [](const p2p::Bootstrap& bootstrap) {
    if (bootstrap.rank == 1) forbid_threads();
    runtime::Runtime runtime(bootstrap, Settings());
    if (bootstrap.rank == 0) {
      std::this_thread::sleep_for(1s);
      CHECK_FALSE(runtime.router()->endpoint().has_failed());
    }
    runtime.finish();
  });
}

}  // namespace copse::test
