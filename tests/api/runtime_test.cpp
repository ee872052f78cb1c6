#include "job.hpp"

namespace copse::test {
namespace {

// Takes an allgather's handles through the callbacks of another.
Bootstrap counted(const Bootstrap& inner, int& open_handles) {
  Bootstrap outer = inner;
  outer.start_allgather = [&](std::span<const std::byte> mine, std::span<std::byte> all) {
    CHECK(++open_handles == 1);
    return inner.start_allgather(mine, all);
  };
  outer.free_allgather = [&](void* handle) {
    --open_handles;
    inner.free_allgather(handle);
  };
  return outer;
}

}  // namespace

TEST_CASE("options take their own arguments, up to a double dash, and leave the others") {
  std::vector<std::string> given{
      "app", "--copse-bcast=knomial/radix=3", "-x", "--copse-check", "--", "--copse-profile"};
  std::vector<char*> argv;
  argv.reserve(given.size());
  for (std::string& word : given) argv.push_back(word.data());
  int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);
  CHECK(Options().take_arguments(argc, argv.data()).settings ==
        decltype(Options::settings){{"bcast", "knomial/radix=3"}, {"check", "1"}});
  CHECK(std::vector<std::string>(argv.data(), argv.data() + argc) ==
        std::vector<std::string>{"app", "-x", "--", "--copse-profile"});
  CHECK(argv[argc] == nullptr);
}

TEST_CASE("settings from code override the environment, and a bad one fails on all ranks") {
  on_ranks(2, [](const Bootstrap& bootstrap) {
    const auto start = [&](const char* name, const char* value) {
      return thrown([&] {
        const Runtime runtime(bootstrap,
                              bootstrap.rank == 1 ? Options{{{name, value}}} : Options());
      });
    };
    CHECK(start("bcats", "binomial") == Refusal{Fault::setting, "Did you mean COPSE_BCAST?"});
    CHECK(start("bcast", "twotree") == Refusal{Fault::setting, "Did you mean two_tree?"});
    CHECK(start("bcast", "two_tree") == Refusal{Fault::setting, "COPSE_BCAST"});
    setenv("COPSE_RANKS_PER_NODE", "1", 1);
    const Runtime runtime(bootstrap, {{{"ranks-per-node", "0"}}});
    CHECK(runtime.world().local_ranks() == std::vector{0, 1});
  });
}

TEST_CASE("a process has one runtime at a time, and any number in turn") {
  on_ranks(2, [](const Bootstrap& inner) {
    int open_handles = 0;
    const Bootstrap bootstrap = counted(inner, open_handles);
    for (int turn = 0; turn < 3; ++turn) {
      const Runtime runtime(bootstrap);
      CHECK(thrown([&] { const Runtime second(bootstrap); }) ==
            Refusal{Fault::argument, "only one runtime at a time"});
      CHECK_FALSE(runtime.world().try_probe(any_source, any_tag));
      CHECK(runtime.world().allgatherv(std::array{runtime.rank()}).values == std::vector{0, 1});
      runtime.world().send(1 - runtime.rank(), 0, one(turn));
    }
    CHECK(open_handles == 0);
  });
  CHECK(thrown([] { const Runtime runtime(Bootstrap{}); }) ==
        Refusal{Fault::argument, "a bootstrap needs start_allgather"});
}

TEST_CASE("finishing ends what is left, and any later use is refused") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    Words data = words(100'000, 0);
    int sum = 1;
    const Offload offload(runtime);
    const Segment segment = runtime.attach(data);
    const Persistent meet = world.prepare(barrier());
    auto own = runtime.user_request();
    Request receive = world.start_receive(any_source, 1, {});
    Request send = world.start_send(1 - world.rank(), 2, data);
    world.start(allreduce(one(sum), one(sum), Operator::sum)).detach();
    runtime.finish();

    CHECK(sum == 2);
    CHECK(receive.wait().is_cancelled);
    CHECK(thrown([&] { send.wait(); }) ==
          Refusal{Fault::finished, "before a message was received"});
    const std::vector<std::function<void()>> uses{
        [&] { runtime.world(); },
        [&] { runtime.poll(); },
        [&] { runtime.quiesce(); },
        [&] { runtime.put(data, {segment.key()}); },
        [&] { runtime.get(data, {segment.key()}).wait(); },
        [&] { runtime.attach(data).detach(); },
        [&] { runtime.send_active(0, 0, {}); },
        [&] { world.send(0, 0, {}); },
        [&] { world.receive(0, 0, {}); },
        [&] { world.post(0, 0); },
        [&] { world.run(barrier()); },
        [&] { world.duplicate(); },
        [&] { meet.start().wait(); },
        [&] { offload.send(world, 0, 0, {}).wait(); },
        [&] { own.first.wait(); },
        [&] { own.second.complete(); }};
    for (const auto& use : uses)
      CHECK(thrown(use) == Refusal{Fault::finished, "the runtime has finished"});
  });
}

TEST_CASE("an exception that passes a runtime waits for no other rank") {
  on_ranks(2, [](const p2p::Bootstrap& bootstrap) {
    const auto fail_in_turn = [&] {
      const Runtime runtime(bootstrap);
      runtime.world().start_receive(any_source, 0, {}).detach();
      if (bootstrap.rank == 1) bootstrap.allgather(0);
      fail(Fault::resource, "no luck");
    };
    CHECK(thrown(fail_in_turn) == Refusal{Fault::resource, "no luck"});
    if (bootstrap.rank == 0) bootstrap.allgather(0);
  });
}

TEST_CASE("a job of one rank can start a runtime again after an exception has ended one") {
  on_ranks(1, [](const Bootstrap&) {
    CHECK(thrown([] {
            const Runtime runtime;
            fail(Fault::resource, "no luck");
          }) == Refusal{Fault::resource, "no luck"});
    CHECK(Runtime().size() == 1);
  });
}

}  // namespace copse::test
