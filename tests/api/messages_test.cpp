#include "job.hpp"

namespace copse::test {

TEST_CASE("a message of any length arrives, whoever comes first, and also at its own sender") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    for (const std::size_t count : word_counts) {
      for (const int peer : {0, 1}) {
        const int other = peer ^ world.rank();
        const Words sent = words(count, world.rank());
        Words early(count + 1);
        Words late(count);
        std::array requests{world.start_receive(other, 1, early), world.start_send(other, 2, sent)};
        world.run(barrier());
        world.send(other, 1, sent);
        CHECK(world.receive(other, 2, late).bytes == 8 * count);
        wait_all(requests);
        CHECK(requests[0].status().bytes == 8 * count);
        CHECK(late == words(count, other));
        late.push_back(0);
        CHECK(early == late);
      }
    }
  });
}

TEST_CASE("each side of a message has its own layout, whose gaps stay untouched") {
  on_each_transport(2, [](Runtime& runtime) {
    for (const std::size_t sixes : {1, 100, 50'000}) {
      const Words source = words(10 * sixes, 0);
      if (runtime.rank() == 0) {
        runtime.world().send(1, 0, {source.data(), runs(2 * sixes, 3, 5)});
        continue;
      }
      Words target(9 * sixes);
      Words expected = target;
      for (std::size_t i = 0; i < 6 * sixes; ++i)
        expected[i / 2 * 3 + i % 2] = source[i / 3 * 5 + i % 3];
      runtime.world().receive(0, 0, {target.data(), runs(3 * sixes, 2, 3)});
      CHECK(target == expected);
    }
  });
}

TEST_CASE("messages with one tag keep their order, whatever their lengths and priorities") {
  on_each_transport(2, [](Runtime& runtime) {
    constexpr int count = 3000;
    const auto message = [](int i) { return words(i % 97 == 0 ? 5000 : 1 + i % 40, i); };
    std::vector<Words> kept;
    std::vector<Request> sends;
    with_rank_1_stopped(runtime, [&] {
      for (int i = 0; i < count; ++i) {
        sends.push_back(
            runtime.world().start_send(1, max_tag, kept.emplace_back(message(i)), {i % 7}));
      }
    });
    wait_all(sends);
    for (int i = 0; i < count && runtime.rank() == 1; ++i) {
      Words got(5000);
      got.resize(runtime.world().receive(any_source, any_tag, got).bytes / 8);
      REQUIRE(got == message(i));
    }
  });
}

TEST_CASE("a blocking receive that finds a message next in line takes only its own") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const auto send = [&](int tag, int value) { world.send(0, tag, one(value)); };
    const auto receive = [&](Tags tags) {
      int value = 0;
      world.receive(0, tags, one(value));
      return value;
    };
    int early = 0;
    const Request older = world.start_receive(0, any_tag, one(early));
    send(1, 10);
    send(1, 11);
    CHECK(receive(1) == 11);
    CHECK(early == 10);

    send(1, 12);
    send(2, 13);
    send(1, 14);
    CHECK(receive(2) == 13);
    CHECK(receive(1) == 12);
    CHECK(receive(any_tag) == 14);

    // Far more than the credit, which must come back.
    for (int i = 0; i < 10'000; ++i) {
      send(3, i);
      REQUIRE(receive(3) == i);
    }
  });
}

TEST_CASE("a send that needs no waiting has a request like any other") {
  on_runtimes(1, shared_memory, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const std::array sent{1, 2, 3};
    Request first = world.start_send(0, 7, sent);
    CHECK(first.is_done());
    CHECK_FALSE(first.cancel());
    std::array requests{world.start_receive(0, 8, {}), std::move(first)};
    const auto [index, status] = wait_any(requests);
    CHECK(index == 1);
    CHECK(status.tag == 7);
    CHECK(status.bytes == sizeof sent);
    CHECK_FALSE(requests[1]);
  });
}

TEST_CASE("a probe tells of a message and leaves it") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Words sent = words(10'000, 0);
    if (world.rank() == 1) return world.send(0, 0x1234, sent);
    const Status status = world.probe(any_source, {0x1200, 0xff00});
    CHECK(status.source == 1);
    CHECK(status.tag == 0x1234);
    CHECK(world.try_probe(1, 0x1234));
    CHECK_FALSE(world.try_probe(0, any_tag));
    CHECK_FALSE(world.try_probe(1, {0x1300, 0xff00}));
    Words got(status.bytes / 8);
    world.receive(status.source, status.tag, got);
    CHECK(got == sent);
    CHECK_FALSE(world.try_probe(any_source, any_tag));
  });
}

TEST_CASE("a receive that is cancelled, or dropped, leaves its message to the next") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const int other = 1 - world.rank();
    std::array<int, 3> got{};
    int cancellations = 0;
    Request first = world.start_receive(
        other, 5, one(got[0]), [&](const Status& status) { cancellations += status.is_cancelled; });
    static_cast<void>(world.start_receive(other, 5, one(got[1])));
    Request last = world.start_receive(other, 5, one(got[2]));
    CHECK(first.cancel());
    CHECK(first.wait().is_cancelled);
    world.run(barrier());
    world.send(other, 5, std::array{42});
    last.wait();
    CHECK_FALSE(last.cancel());
    CHECK(got == std::array{0, 0, 42});
    CHECK(cancellations == 1);
  });
}

TEST_CASE("a synchronous send is not done until a receive has taken it") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    for (const std::size_t count : {0, 1, 100}) {
      Words data = words(count, world.rank());
      if (world.rank() == 1) {
        world.probe(0, 1);
        world.send(0, 2, {});
        world.run(barrier());
        world.receive(0, 1, data);
        CHECK(data == words(count, 0));
        continue;
      }
      Request send = world.start_send(1, 1, data, {.synchronous = true});
      world.receive(1, 2, {});
      CHECK_FALSE(send.test());
      world.run(barrier());
      send.wait();
    }
  });
}

TEST_CASE("a notifier gets its context, and the source, tag, length and status") {
  on_each_transport(3, [](Runtime& runtime) {
    const Communicator reversed = runtime.world().split(0, -runtime.rank());
    std::vector<Status> heard;
    const auto note = [](const Status& status) {
      static_cast<std::vector<Status>*>(status.context)->push_back(status);
    };
    Words data(4);
    if (reversed.rank() == 0) {
      reversed.start_send(1, 77, std::span(data).first(3), {}, {note, &heard}).detach();
    } else if (reversed.rank() == 1) {
      reversed.start_receive(any_source, any_tag, data, {note, &heard}).detach();
    }
    runtime.quiesce();
    REQUIRE(heard.size() == (reversed.rank() < 2 ? 1 : 0));
    for (const Status& status : heard) {
      CHECK(status.source == 0);
      CHECK(status.tag == 77);
      CHECK(status.bytes == 24);
      CHECK_FALSE(status.error);
    }
  });
}

TEST_CASE("a truncated receive fills its memory and no more, and the job goes on") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    for (const std::size_t count : {1, 2, 1000, 300'001}) {
      if (world.rank() == 0) {
        world.send(1, 3, words(count, 0));
        continue;
      }
      Words got(count);
      CHECK(thrown([&] { world.receive(0, 3, std::span(got).first(count / 2)); }) ==
            Refusal{Fault::truncated,
                    fmt::format("rank 0 has sent {} bytes with tag 3, but the receive has room for "
                                "only {}",
                                8 * count, count / 2 * 8)});
      Words expected = words(count / 2, 0);
      expected.resize(count);
      CHECK(got == expected);
    }
  });
}

TEST_CASE("a message with a bad rank, tag, priority or pointer is refused") {
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Refusal no_rank{Fault::rank, "there is no rank 2: the communicator has 0 to 1"};
    const Refusal no_tag{Fault::tag, "there is no tag -1"};
    CHECK(thrown([&] { world.send(2, 0, {}); }) == no_rank);
    CHECK(thrown([&] { world.receive(2, 0, {}); }) == no_rank);
    CHECK(thrown([&] { world.probe(2, 0); }) == no_rank);
    CHECK(thrown([&] { world.post(2, 0); }) == no_rank);
    CHECK(thrown([&] { world.wait(2); }) == no_rank);
    CHECK(thrown([&] { world.multicast(std::array{0, 2}, 0, {}).wait(); }) == no_rank);
    CHECK(thrown([&] { world.receive(-1, 0, {}); }) == Refusal{Fault::rank, "no rank -1"});
    CHECK(thrown([&] { world.multicast(std::array{1, 1}, 0, {}).wait(); }) ==
          Refusal{Fault::rank, "rank 1 is in the list twice"});
    CHECK(thrown([&] { world.send(0, -1, {}); }) == no_tag);
    CHECK(thrown([&] { world.receive(0, -1, {}); }) == no_tag);
    CHECK(thrown([&] { world.post(0, -1); }) == no_tag);
    CHECK(thrown([&] { world.send(0, 0, {}, {256}); }) == Refusal{Fault::argument, "priority 256"});
    CHECK(thrown([&] { world.send(0, 0, {static_cast<int*>(nullptr), runs(1, 1, 1)}); }) ==
          Refusal{Fault::argument, "null pointer"});
    CHECK(thrown([&] { Communicator().send(0, 0, {}); }) == Refusal{Fault::argument, "is empty"});
    runtime.quiesce();
    CHECK_FALSE(world.try_probe(any_source, any_tag));
  });
}

}  // namespace copse::test
