#include <deque>
#include <thread>

#include "coll/persistent.hpp"
#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {

using coll::Communicator;
using coll::Engine;
using coll::Request;

TEST_CASE("a request is pending until its peers come, and then notifies exactly once") {
  for (const Environment& environment : {shared_memory, network}) {
    on_engines(2, environment, [](Engine& engine, Communicator& world) {
      Communicator side(engine, world.team(), 1);
      const Trial trial(world, {.op = Op::allreduce, .bytes = 800});
      int notified = 0;
      if (world.rank() == 1) run_trial(side, {});
      const auto [request, choice] = world.start(trial.collective(), [&](const Error* error) {
        CHECK(error == nullptr);
        CHECK(trial.is_right());
        ++notified;
      });
      CHECK(request->kind() == Op::allreduce);
      if (world.rank() == 0) {
        CHECK_FALSE(request->test());
        CHECK(request->status() == Request::Status::pending);
        run_trial(side, {});
      }
      request->wait();
      CHECK(request->test());
      CHECK(notified == 1);
    });
  }
}

TEST_CASE("many requests on one communicator finish, whichever is waited for first") {
  for (const Environment& environment : {shared_memory, mixed}) {
    on_engines(5, environment, [](Engine&, Communicator& world) {
      std::deque<Trial> trials;
      std::vector<std::unique_ptr<Request>> requests;
      for (int i = 0; i < 221; ++i) {
        const Op op = all_ops[i % all_ops.size()].op;
        const std::size_t bytes = op == Op::barrier ? 0 : 8 << (i % 13);
        trials.emplace_back(world, Trial::Shape{op, traits(op).rooted ? i % 5 : 0, bytes});
        requests.push_back(world.start(trials.back().collective()).request);
      }
      run_trial(world, {.op = Op::allreduce, .bytes = 64});
      if (world.rank() % 2 == 0) std::ranges::reverse(requests);
      for (const auto& request : requests) request->wait();
      CHECK(std::ranges::all_of(trials, &Trial::is_right));
    });
  }
}

TEST_CASE("collectives on two communicators may start in opposite orders") {
  for (const Environment& environment : {shared_memory, network}) {
    on_engines(2, environment, [](Engine& engine, Communicator& world) {
      Communicator other(engine, world.team(), 1);
      for (const int root : {0, 1}) {
        const Trial bcast(world, {.op = Op::bcast, .root = root, .bytes = 8 * mib});
        if (world.rank() == 1) run_trial(other, {.op = Op::allreduce, .bytes = mib});
        const auto request = world.start(bcast.collective()).request;
        if (world.rank() == 0) run_trial(other, {.op = Op::allreduce, .bytes = mib});
        request->wait();
        CHECK(bcast.is_right());
      }
    });
  }
}

TEST_CASE("threads that each use a communicator advance each other's requests safely") {
  for (const Environment& environment : {shared_memory, network}) {
    on_engines(3, environment, [](Engine& engine, Communicator& world) {
      std::vector<std::jthread> threads;
      for (int context = 1; context <= 3; ++context) {
        threads.emplace_back([&, context] {
          Communicator own(engine, world.team(), context);
          for (int i = 0; i < 100; ++i) {
            const Trial trial(own, {.op = Op::allgather, .bytes = 300U * i, .seed = context});
            const auto request = own.start(trial.collective()).request;
            run_trial(own, {.op = Op::allreduce, .bytes = 64, .seed = context});
            request->wait();
            CHECK(trial.is_right());
          }
        });
      }
    });
  }
}

TEST_CASE("a communicator finds slots, or does without, while only requests use it") {
  on_engines(3, shared_memory, [](Engine& engine, Communicator& world) {
    std::deque<Communicator> communicators;
    for (int context = 1; context < coll::shm::BoardPool::board_count + 2; ++context) {
      Communicator& fresh = communicators.emplace_back(engine, world.team(), context);
      std::deque<Trial> trials;
      std::vector<std::unique_ptr<Request>> requests;
      for (int i = 0; i < 20; ++i) {
        const Trial::Shape shape{.op = Op::allreduce, .bytes = 80, .seed = i};
        requests.push_back(fresh.start(trials.emplace_back(fresh, shape).collective()).request);
        if (world.rank() == 0) requests.back()->wait();  // and so hears the outcome sooner
      }
      const bool has_slots = run_trial(fresh, {}) == "shm";
      CHECK(has_slots == (context < coll::shm::BoardPool::board_count));
      for (const auto& request : requests) request->wait();
      CHECK(std::ranges::all_of(trials, &Trial::is_right));
    }
  });
}

TEST_CASE("persistent collectives start in any order, and leave slots for communicators") {
  for (const Environment& environment : {shared_memory, mixed}) {
    on_engines(4, environment, [](Engine& engine, Communicator& world) {
      std::deque<Trial> trials;
      std::deque<coll::Persistent> calls;
      for (int i = 0; i < 44; ++i) {
        const Op op = all_ops[i % all_ops.size()].op;
        const std::size_t bytes = op == Op::barrier ? 0 : 8 << (i % 16);
        calls.emplace_back(world,
                           trials.emplace_back(world, Trial::Shape{op, 0, bytes}).collective());
      }
      for (int round = 0; round < 3; ++round) {
        std::vector<std::unique_ptr<Request>> requests;
        for (std::size_t i = 0; i < calls.size(); ++i) {
          const std::size_t own = world.rank() % 2 == 0 ? i : calls.size() - 1 - i;
          trials[own].clear_result();
          requests.push_back(calls[own].start());
        }
        for (const auto& request : requests) request->wait();
        CHECK(std::ranges::all_of(trials, &Trial::is_right));
      }
      Communicator late(engine, world.team(), 1);
      CHECK((run_trial(late, {.op = Op::bcast, .bytes = mib}) == "shm") ==
            (engine.placement().node_count() == 1));
    });
  }
}

TEST_CASE("the worker finishes requests that nobody polls, also after it has parked") {
  for (const Environment& environment : {shared_memory, network}) {
    on_engines(3, environment, [](Engine& engine, Communicator& world) {
      for (const int pause_microseconds : {0, 300'000, 0}) {
        usleep(pause_microseconds);
        const Trial trial(world, {.op = Op::allreduce, .bytes = 2 * mib});
        const auto request = world.start(trial.collective()).request;
        engine.runtime()->worker.alert();
        while (request->status() == Request::Status::pending) usleep(1000);
        CHECK(trial.is_right());
      }
    });
  }
}

TEST_CASE("a request fails, and tells its notifier, if the ranks disagree") {
  on_engines(2, shared_memory, [](Engine&, Communicator& world) {
    const Trial trial(world, {.op = Op::allreduce, .bytes = 8U + 8 * world.rank()});
    std::string told;
    const auto [request, choice] = world.start(trial.collective(), [&](const Error* error) {
      told = error != nullptr ? error->what() : "";
    });
    CHECK(error_of([&] { request->wait(); }) == Has{"ranks disagree"});
    CHECK(told == Has{"ranks disagree"});
    CHECK(request->status() == Request::Status::failed);
  });
}

}  // namespace copse::test
