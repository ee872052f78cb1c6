#include "job.hpp"

namespace copse::test {

TEST_CASE("a multicast reaches its ranks as a message from its sender, and no others") {
  on_each_transport(7, [](Runtime& runtime) {
    const Communicator ranks = runtime.world().split(0, runtime.rank() * 3 % 7);
    const std::vector<std::vector<int>> lists{{}, {2}, {4}, {6, 0, 3}, {0, 1, 2, 3, 4, 5, 6}};
    int tag = 0;
    for (const std::vector<int>& targets : lists) {
      for (const std::size_t count : {0, 3, 1030, 70'000}) {
        const Words sent = words(2 * count, ++tag);
        Request send;
        if (ranks.rank() == 2)
          send = ranks.multicast(targets, tag, {sent.data(), runs(count, 1, 2)});
        if (std::ranges::count(targets, ranks.rank()) == 0) continue;
        Words got(count);
        const Status status = ranks.receive(count == 3 ? any_source : 2, tag, got);
        CHECK(status.source == 2);
        CHECK(status.bytes == 8 * count);
        for (std::size_t i = 0; i < count; ++i) REQUIRE(got[i] == sent[2 * i]);
      }
    }
    runtime.quiesce();
    CHECK_FALSE(ranks.try_probe(any_source, any_tag));
  });
}

TEST_CASE("a multicast goes down a tree, through ranks that have not posted their receives") {
  on_each_transport(8, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const std::array targets{1, 2, 3, 4, 5, 6, 7};
    for (const std::size_t count : {10, 70'000}) {
      Words data = words(count, world.rank());
      Request send;
      const std::uint64_t before = runtime.traffic().packets;
      if (world.rank() == 0) {
        send = world.multicast(targets, 1, data);
        CHECK(runtime.traffic().packets - before < targets.size());
        world.send(7, 2, {});
      } else {
        // Relays have lower ranks than those that they serve, and so post after them.
        world.receive((world.rank() + 1) % 8, 2, {});
        world.receive(0, 1, data);
        world.send(world.rank() - 1, 2, {});
      }
      if (world.rank() == 0) world.receive(1, 2, {});
      CHECK(data == words(count, 0));
      runtime.quiesce();
    }
  });
}

TEST_CASE("a relay whose own receive is too short passes on the whole message") {
  on_each_transport(4, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    Words data = words(5000, world.rank());
    if (world.rank() == 0) world.multicast(std::array{1, 2, 3}, 0, data).wait();
    if (world.rank() == 2) {
      CHECK(thrown([&] { world.receive(0, 0, one(data[0])); }) ==
            Refusal{Fault::truncated, "rank 0 has sent 40000 bytes"});
      return;
    }
    if (world.rank() > 0) world.receive(0, 0, data);
    CHECK(data == words(5000, 0));
  });
}

}  // namespace copse::test
