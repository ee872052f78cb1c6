#include <deque>
#include <thread>

#include "coll/trial.hpp"
#include "runtime/persistent.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"
#include "support/requests.hpp"

namespace copse::test {

namespace {

struct CountingRequest final : runtime::Request {
  int finishes = 0;

 protected:
  void finish() noexcept override {
    ++finishes;
    mark_complete();
  }
};

}  // namespace

TEST_CASE("a request is pending until its peers come, and then finishes exactly once") {
  for (const Environment& environment : {shared_memory, network}) {
    on_runtimes(2, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      runtime::Dispatcher side(runtime, world.group(), 1);
      const Trial trial(world, {.op = Op::allreduce, .bytes = 800});
      if (world.rank() == 1) run_trial(side, {});
      CountingRequest request;
      world.start(trial.collective(), request);
      if (world.rank() == 0) {
        CHECK_FALSE(runtime.progress().test(request));
        CHECK(request.finishes == 0);
        run_trial(side, {});
      }
      wait(runtime, request);
      CHECK(trial.is_right());
      CHECK(runtime.progress().test(request));
      CHECK(request.finishes == 1);
    });
  }
}

TEST_CASE("many requests on one communicator finish, whichever is waited for first") {
  for (const Environment& environment : {shared_memory, mixed}) {
    on_runtimes(5, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      std::deque<Trial> trials;
      std::deque<runtime::Request> requests;
      for (int i = 0; i < 221; ++i) {
        const Op op = all_ops[i % all_ops.size()].op;
        const std::size_t bytes = op == Op::barrier ? 0 : 8 << (i % 13);
        trials.emplace_back(world, Trial::Shape{op, traits(op).rooted ? i % 5 : 0, bytes});
        world.start(trials.back().collective(), requests.emplace_back());
      }
      run_trial(world, {.op = Op::allreduce, .bytes = 64});
      for (std::size_t i = 0; i < requests.size(); ++i)
        wait(runtime, requests[world.rank() % 2 == 0 ? requests.size() - 1 - i : i]);
      CHECK(std::ranges::all_of(trials, &Trial::is_right));
    });
  }
}

TEST_CASE("collectives on two communicators may start in opposite orders") {
  for (const Environment& environment : {shared_memory, network}) {
    on_runtimes(2, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      runtime::Dispatcher other(runtime, world.group(), 1);
      for (const int root : {0, 1}) {
        const Trial bcast(world, {.op = Op::bcast, .root = root, .bytes = 8 * mib});
        if (world.rank() == 1) run_trial(other, {.op = Op::allreduce, .bytes = mib});
        runtime::Request request;
        world.start(bcast.collective(), request);
        if (world.rank() == 0) run_trial(other, {.op = Op::allreduce, .bytes = mib});
        wait(runtime, request);
        CHECK(bcast.is_right());
      }
    });
  }
}

TEST_CASE("threads that each use a communicator advance each other's requests safely") {
  for (const Environment& environment : {shared_memory, network}) {
    on_runtimes(3, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      std::vector<std::jthread> threads;
      for (int context = 1; context <= 3; ++context) {
        threads.emplace_back([&, context] {
          runtime::Dispatcher own(runtime, world.group(), context);
          for (int i = 0; i < 100; ++i) {
            const Trial trial(own, {.op = Op::allgather, .bytes = 300U * i, .seed = context});
            runtime::Request request;
            own.start(trial.collective(), request);
            run_trial(own, {.op = Op::allreduce, .bytes = 64, .seed = context});
            wait(runtime, request);
            CHECK(trial.is_right());
          }
        });
      }
    });
  }
}

TEST_CASE("a communicator has shared memory while only requests use it") {
  on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    std::deque<runtime::Dispatcher> communicators;
    for (int context = 1; context < node::Directory::most_kept_rings + 4; ++context) {
      runtime::Dispatcher& fresh = communicators.emplace_back(runtime, world.group(), context);
      std::deque<Trial> trials;
      std::deque<runtime::Request> requests;
      for (int i = 0; i < 20; ++i) {
        const Trial::Shape shape{.op = Op::allreduce, .bytes = 80, .seed = i};
        fresh.start(trials.emplace_back(fresh, shape).collective(), requests.emplace_back());
        if (world.rank() == 0) wait(runtime, requests.back());
      }
      CHECK(run_trial(fresh, {}) == "shm_flat");
      for (runtime::Request& request : requests) wait(runtime, request);
      CHECK(std::ranges::all_of(trials, &Trial::is_right));
    }
  });
}

TEST_CASE("persistent collectives start in any order, and leave shared memory for communicators") {
  for (const Environment& environment : {shared_memory, mixed}) {
    on_runtimes(4, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      std::deque<Trial> trials;
      std::deque<runtime::Persistent> calls;
      for (int i = 0; i < 44; ++i) {
        const Op op = all_ops[i % all_ops.size()].op;
        const std::size_t bytes = op == Op::barrier ? 0 : 8 << (i % 16);
        calls.emplace_back(world,
                           trials.emplace_back(world, Trial::Shape{op, 0, bytes}).collective());
      }
      for (int round = 0; round < 3; ++round) {
        std::deque<runtime::Request> requests;
        for (std::size_t i = 0; i < calls.size(); ++i) {
          const std::size_t own = world.rank() % 2 == 0 ? i : calls.size() - 1 - i;
          trials[own].clear_result();
          calls[own].start(requests.emplace_back());
        }
        for (runtime::Request& request : requests) wait(runtime, request);
        CHECK(std::ranges::all_of(trials, &Trial::is_right));
      }
      runtime::Dispatcher late(runtime, world.group(), 1);
      CHECK((run_trial(late, {.op = Op::bcast, .bytes = mib}) == "shm_flat") ==
            (runtime.placement().node_count() == 1));
    });
  }
}

TEST_CASE("every collective is right on nodes with levels, also while others are under way") {
  on_runtimes(37, three_levels, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    REQUIRE(world.group()->levels() != nullptr);
    for (const std::size_t bytes : {8, 5000}) {
      for (int seed = 0; const OpTraits& op : all_ops) {
        const std::size_t length = op.shape == Shape::vector ? 30 * bytes : bytes;
        const bool is_odd = mix(++seed, world.rank()) % 2 == 1;
        const Trial::Shape shape{.op = op.op,
                                 .root = op.rooted ? 7 * seed % 37 : 0,
                                 .bytes = op.op == Op::barrier ? 0 : length,
                                 .has_gaps = is_odd,
                                 .seed = seed};
        const Trial trial(world, shape);
        runtime::Request request;
        world.start(trial.collective(), request);
        run_trial(world, {.op = Op::allreduce, .bytes = 8, .seed = seed});
        wait(runtime, request);
        CHECK(trial.is_right());
      }
    }
  });
}

TEST_CASE("the worker finishes requests that nobody polls, also after it has parked") {
  for (const Environment& environment : {shared_memory, network}) {
    on_runtimes(3, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      for (const int pause_microseconds : {0, 300'000, 0}) {
        usleep(pause_microseconds);
        const Trial trial(world, {.op = Op::allreduce, .bytes = 2 * mib});
        runtime::Request request;
        world.start(trial.collective(), request);
        runtime.progress().worker().alert();
        while (!request.is_complete()) usleep(1000);
        CHECK(trial.is_right());
      }
    });
  }
}

TEST_CASE("a request fails if the ranks disagree, and still finishes") {
  on_runtimes(2, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    const Trial trial(world, {.op = Op::allreduce, .bytes = 8U + 8 * world.rank()});
    CountingRequest request;
    world.start(trial.collective(), request);
    CHECK(error_of([&] { wait(runtime, request); }) == Has{"ranks disagree"});
    CHECK(request.finishes == 1);
  });
}

}  // namespace copse::test
