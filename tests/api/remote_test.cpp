#include "base/posix.hpp"
#include "job.hpp"

namespace copse::test {

TEST_CASE("a put and a get of any length move their bytes and no others, also on one rank") {
  on_each_transport(2, [](Runtime& runtime) {
    for (const std::size_t count : word_counts) {
      for (const int distance : {0, 1}) {
        const int other = runtime.rank() ^ distance;
        Words memory(count + 2);
        const Segment segment = runtime.attach(memory);
        const Remote place{keys_of(runtime, segment)[other], 8};
        Words source = words(count, runtime.rank());
        Delivery put = runtime.put(source, place);
        put.local.wait();
        std::ranges::fill(source, -1);
        runtime.get(source, place).wait();
        CHECK(source == words(count, runtime.rank()));
        put.remote.wait();
        runtime.world().run(barrier());
        Words expected(count + 2);
        std::ranges::copy(words(count, other), expected.begin() + 1);
        CHECK(memory == expected);
      }
    }
  });
}

TEST_CASE("a put and a get may be strided on both sides") {
  on_each_transport(2, [](Runtime& runtime) {
    for (const std::size_t pairs : {1, 200, 100'000}) {
      Words memory(3 * pairs);
      const Segment segment = runtime.attach(memory);
      const Remote place{keys_of(runtime, segment)[1 - runtime.rank()], 8, runs(pairs, 2, 3)};
      const Words source = words(4 * pairs, 0);
      Words back(4 * pairs);
      runtime.put({source.data(), runs(2 * pairs, 1, 2)}, place).wait();
      runtime.get({back.data() + 1, runs(2 * pairs, 1, 2)}, place).wait();
      runtime.world().run(barrier());
      Words expected_memory(memory.size());
      Words expected_back(back.size());
      for (std::size_t i = 0; i < 2 * pairs; ++i)
        expected_memory[1 + i / 2 * 3 + i % 2] = expected_back[2 * i + 1] = source[2 * i];
      CHECK(memory == expected_memory);
      CHECK(back == expected_back);
    }
  });
}

TEST_CASE("a put is not remotely complete until its target has it, which need not call copse") {
  const Mapping shared(sizeof(std::atomic<bool>));
  auto& is_complete = *new (shared.data()) std::atomic<bool>();
  on_each_transport(2, [&](Runtime& runtime) {
    Words memory(1);
    Segment segment = runtime.attach(memory);
    const SegmentKey key = keys_of(runtime, segment)[1];
    std::string notices;
    Delivery put;
    with_rank_1_stopped(runtime, [&] {
      put = runtime.put(words(1, 0), {key},
                        {.local = [&](const Status&) { notices += "local"; },
                         .remote = [&](const Status&) { notices += " remote"; }});
      put.local.wait();
      CHECK_FALSE(put.remote.test());
    });
    put.wait();
    CHECK(notices == (runtime.rank() == 0 ? "local remote" : ""));
    if (runtime.rank() == 0) return is_complete.store(true);
    CHECK(sleep_until([&] { return is_complete.exchange(false); }));
    segment.detach();
    CHECK(memory == words(1, 0));
  });
}

TEST_CASE("an access outside a segment touches nothing, whether its origin can tell or not") {
  on_each_transport(2, [](Runtime& runtime) {
    for (const std::size_t count : {4, 50'000}) {
      Words memory(3 * count);
      Segment segment = runtime.attach(std::span(memory).subspan(count, count));
      const SegmentKey key = keys_of(runtime, segment)[1 - runtime.rank()];
      Words data = words(count, 0);
      const auto refuses = [&](const Remote& place, const Refusal& refusal) {
        CHECK(thrown([&] { runtime.put(data, place).wait(); }) == refusal);
        CHECK(thrown([&] { runtime.get(data, place).wait(); }) == refusal);
        CHECK(thrown([&] { runtime.send_active(place, 0, {}, data).wait(); }) == refusal);
      };
      const Refusal outside{Fault::address, "are outside a segment of rank"};
      const Refusal detached{Fault::address, "has detached the segment, or has never had it"};
      refuses({key, 1}, outside);
      refuses({key, 0, runs(count, 1, 2)}, outside);
      refuses({key, 0, runs(count, 1, -1)}, outside);
      refuses({key, SIZE_MAX}, {Fault::address, "offset"});
      refuses({key, 0, runs(1, 1, 1)}, {Fault::argument, "its remote layout has 8"});
      refuses({{2, key.serial, key.bytes}}, {Fault::rank, "there is no rank 2"});
      refuses({{key.rank, key.serial, 2 * key.bytes}, 8}, outside);
      refuses({{key.rank, key.serial + 1, key.bytes}}, detached);
      runtime.world().run(barrier());
      segment.detach();
      runtime.world().run(barrier());
      refuses({key}, detached);
      runtime.quiesce();
      CHECK(memory == Words(3 * count));
      CHECK(data == words(count, 0));
    }
  });
}

TEST_CASE("a put that meets a detach is whole or refused, and writes nothing afterwards") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Words data = words(4'000'000, 1);
    for (const int turns : {0, 3, 30}) {
      Words memory(data.size());
      Segment segment = runtime.attach(memory);
      const SegmentKey key = keys_of(runtime, segment)[1];
      bool has_landed = false;
      if (world.rank() == 0) has_landed = !thrown([&] { runtime.put(data, {key}).wait(); });
      for (int turn = 0; turn < turns; ++turn) runtime.poll();
      segment.detach();
      const Words at_detach = memory;
      world.run(bcast(one(has_landed), 0));
      CHECK(memory == at_detach);
      if (world.rank() == 1) CHECK(memory == (has_landed ? data : Words(data.size())));
    }
  });
}

TEST_CASE("a handler can detach the segment that holds its payload") {
  on_each_transport(2, [](Runtime& runtime) {
    Words memory(100);
    Segment segment = runtime.attach(memory);
    runtime.set_handler(0, [&](const ActiveMessage&) { segment.detach(); });
    const Remote place{keys_of(runtime, segment)[1 - runtime.rank()]};
    runtime.send_active(place, 0, {}, words(100, 1)).wait();
    CHECK(thrown([&] { runtime.put(words(100, 2), place).wait(); }) ==
          Refusal{Fault::address, "has detached"});
    runtime.quiesce();
    CHECK(memory == words(100, 1));
  });
}

TEST_CASE("each post releases one wait, for a rank and a tag, for a rank or for anyone") {
  on_each_transport(3, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    for (const int tag : {1, 2, 1}) world.post(0, tag);
    runtime.quiesce();
    if (world.rank() > 0) return;
    for (const int rank : {2, 0}) {
      CHECK(world.wait(rank, 2).source == rank);
      for (int i = 0; i < 2; ++i) CHECK(world.wait(rank).tag == 1);
    }
    for (const int tag : {1, 2, 1}) {
      const Status status = world.wait();
      CHECK(status.source == 1);
      CHECK(status.tag == tag);
    }
    std::array waits{world.start_wait(), world.start_wait()};
    CHECK_FALSE(waits[0].test());
    world.post(0, 3);
    CHECK(waits[0].wait().tag == 3);
    CHECK_FALSE(waits[1].test());
  });
}

TEST_CASE("few posts are acknowledged, and yet they never fill the window for good") {
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    constexpr int posts = 10'000;
    const Communicator world = runtime.world();
    const std::uint64_t before = runtime.traffic().packets;
    for (int i = 0; i < posts; ++i) {
      world.post(1 - world.rank(), i);
      CHECK(world.wait().tag == i);
    }
    CHECK(runtime.traffic().packets - before < posts + posts / 10);
    runtime.quiesce();
  });
}

TEST_CASE("a short put's local request is done at once, and has its status") {
  on_each_transport(2, [](Runtime& runtime) {
    Words memory(2);
    const Segment segment = runtime.attach(memory);
    const Words data = words(1, 7);
    Delivery put = runtime.put(data, {keys_of(runtime, segment)[1 - runtime.rank()], 8});
    REQUIRE(put.local.is_done());
    CHECK(put.local.status().source == runtime.rank());
    CHECK(put.local.status().bytes == 8);
    put.wait();
    runtime.quiesce();
    CHECK(memory == Words{0, data[0]});
  });
}

TEST_CASE("a wait sees what its poster had put on a third rank") {
  on_each_transport(3, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    Words memory(200'000);
    const Segment segment = runtime.attach(memory);
    const SegmentKey third = keys_of(runtime, segment)[2];
    for (int round = 0; round < 20 && world.rank() < 2; ++round) {
      const Words data = words(memory.size(), round);
      if (world.rank() == 0) {
        const Delivery put = runtime.put(data, {third});
        world.post(1, 0);
        world.wait(1);
      } else {
        std::int64_t last = 0;
        world.wait(0);
        runtime.get(one(last), {third, third.bytes - 8}).wait();
        world.post(0, 0);
        REQUIRE(last == data.back());
      }
    }
    runtime.quiesce();
  });
}

// The writer runs ahead by up to a lap of slots. Some puts are too long to travel with a post.
TEST_CASE("a put, post, wait and read never sees stale data in a million rounds") {
  on_each_transport(2, [](Runtime& runtime) {
    constexpr int slots = 256;
    constexpr int half_lap = slots / 2;
    constexpr std::size_t slot_words = 4096;
    const Communicator world = runtime.world();
    Words memory(slots * slot_words, -1);
    const Segment segment = runtime.attach(memory);
    const SegmentKey readers = keys_of(runtime, segment)[1];
    int stale_rounds = 0;
    for (int round = 0; round < 1'000'000; ++round) {
      const std::size_t first = round % slots * slot_words;
      const auto slot = std::span(memory).subspan(first, round % 1009 == 0 ? slot_words : 3);
      if (world.rank() == 0) {
        if (round >= slots && round % half_lap == 0) world.wait(1);
        std::ranges::fill(slot, round);
        runtime.put(slot, {readers, 8 * first}).detach();
        world.post(1, 0);
      } else {
        world.wait(0, 0);
        stale_rounds += std::ranges::count(slot, round) == std::ssize(slot) ? 0 : 1;
        if (round % half_lap == half_lap - 1) world.post(0, 0);
      }
    }
    CHECK(stale_rounds == 0);
    runtime.quiesce();
  });
}

}  // namespace copse::test
