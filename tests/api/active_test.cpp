#include <thread>

#include "job.hpp"

namespace copse::test {
namespace {

using namespace std::chrono_literals;

Words payload_of(const ActiveMessage& message) {
  const std::span payload = message.payload_as<std::int64_t>();
  return {payload.begin(), payload.end()};
}

struct Hop {
  int left;
  bool is_deferred;
};

// Passes each message on to the next rank after a delay, in its handler or on another thread.
class Chains {
 public:
  explicit Chains(const Runtime& runtime) : runtime_(runtime) {
    runtime.set_handler(0,
                        [this](const ActiveMessage& message) { take(message.header_as<Hop>()); });
  }

  int hops() const { return hops_; }

  void pass_on(Hop hop) const {
    if (hop.left-- > 0)
      runtime_.send_active((runtime_.rank() + 1) % runtime_.size(), 0, one(hop)).detach();
  }

 private:
  void take(Hop hop) {
    const auto go_on = [this, hop](const Status&) {
      ++hops_;
      pass_on(hop);
    };
    if (!hop.is_deferred) {
      std::this_thread::sleep_for(2ms);
      return go_on({});
    }
    auto [request, promise] = runtime_.user_request(go_on);
    helpers_.emplace_back([later = std::move(promise)]() mutable {
      std::this_thread::sleep_for(2ms);
      later.complete();
    });
  }

  const Runtime& runtime_;
  int hops_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace

TEST_CASE("a handler gets its source, header and payload, in order and of any length") {
  on_each_transport(2, [](Runtime& runtime) {
    const int other = 1 - runtime.rank();
    std::vector<std::size_t> counts;
    runtime.set_handler(7, [&](const ActiveMessage& message) {
      counts.push_back(message.header_as<std::size_t>());
      CHECK(message.source == other);
      CHECK(payload_of(message) == words(counts.back(), other));
    });
    for (const std::size_t count : word_counts) {
      Words payload = words(count, runtime.rank());
      runtime.send_active(other, 7, one(count), payload).local.wait();
      std::ranges::fill(payload, -1);
    }
    runtime.quiesce();
    CHECK(counts == word_counts);
  });
}

TEST_CASE("an active message goes to a set of ranks, and ends remotely after their handlers") {
  on_each_transport(4, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Words matrix = words(40, 0);
    const Words header = words(max_header_bytes / 8, 1);
    runtime.set_handler(0, [&](const ActiveMessage& message) {
      CHECK(std::ranges::equal(message.header, std::as_bytes(std::span(header))));
      CHECK(payload_of(message) == Words{matrix[0], matrix[1], matrix[10], matrix[11]});
      std::this_thread::sleep_for(runtime.rank() * 5ms);
      world.send(0, 0, {});
    });
    if (world.rank() == 0) {
      runtime.send_active(std::array{3, 0, 1}, 0, header, {matrix.data(), runs(2, 2, 10)}).wait();
      for (const int rank : {3, 0, 1}) CHECK(world.try_probe(rank, 0));
    }
    runtime.quiesce();
    CHECK_FALSE(world.try_probe(2, 0));
  });
}

TEST_CASE(
    "a sender that starts to wait for its handlers is answered by a rank that has left copse") {
  const Mapping shared(sizeof(std::atomic<bool>));
  auto& is_complete = *new (shared.data()) std::atomic<bool>();
  on_each_transport(2, [&](Runtime& runtime) {
    constexpr int rounds = 100;
    int handled = 0;
    runtime.set_handler(0, [&](const ActiveMessage&) { ++handled; });
    for (int round = 1; round <= rounds; ++round) {
      runtime.send_active(1 - runtime.rank(), 0, {});
      runtime.wait_until([&] { return handled >= round; });
    }
    if (runtime.rank() == 0) {
      runtime.send_active(1, 0, {}).wait();
      return is_complete.store(true);
    }
    runtime.wait_until([&] { return handled > rounds; });
    CHECK(sleep_until([&] { return is_complete.exchange(false); }));
  });
}

TEST_CASE("a payload is in its place before the handler runs") {
  on_each_transport(3, [](Runtime& runtime) {
    for (const std::size_t count : {6, 60'000}) {
      Words memory(3 * count);
      const Segment segment = runtime.attach(memory);
      const Words payload = words(count, 0);
      int calls = 0;
      runtime.set_handler(0, [&](const ActiveMessage& message) {
        const std::size_t stride = runtime.rank();
        ++calls;
        CHECK(message.payload_bytes == 8 * count);
        CHECK(message.payload.data() ==
              (stride == 1 ? std::as_bytes(std::span(memory)).data() + 8 : nullptr));
        for (std::size_t i = 0; i < count; ++i) REQUIRE(memory[1 + stride * i] == payload[i]);
      });
      const std::vector<SegmentKey> keys = keys_of(runtime, segment);
      const std::array places{Remote{keys[1], 8}, Remote{keys[2], 8, runs(count, 1, 2)}};
      if (runtime.rank() == 0) runtime.send_active(places, 0, {}, payload).wait();
      runtime.quiesce();
      CHECK(calls == std::min(runtime.rank(), 1));
    }
  });
}

TEST_CASE("the number of a handler that has been removed takes no memory") {
  on_runtimes(1, {}, [](Runtime& runtime) {
    const long before_kib = status_kib("RssAnon");
    for (int number = 0; number < 500'000; ++number) runtime.set_handler(number, {});
    CHECK(status_kib("RssAnon") - before_kib < 4096);
  });
}

TEST_CASE("the sender hears of an unknown handler, and of one that has thrown") {
  on_each_transport(2, [](Runtime& runtime) {
    const int other = 1 - runtime.rank();
    runtime.set_handler(1, [](const ActiveMessage& message) { message.header_as<int>(); });
    runtime.set_handler(2, [](const ActiveMessage&) {});
    runtime.set_handler(2, {});
    for (const std::size_t count : {0, 50'000}) {
      const Words payload(count);
      const auto call = [&](int handler, const Input& header) {
        return thrown([&] { runtime.send_active(other, handler, header, payload).wait(); });
      };
      CHECK(call(2, {}) == Refusal{Fault::handler, fmt::format("rank {} has no handler 2", other)});
      CHECK(call(1, {}) == Refusal{Fault::callback, "has thrown: a header of 0 bytes"});
      CHECK(call(1, Words(8193)) == Refusal{Fault::argument, "a header may have 65536 bytes"});
      CHECK_FALSE(call(1, std::array{1}));
    }
    runtime.quiesce();
    runtime.send_active(other, 3, {});
    CHECK(thrown([&] { runtime.quiesce(); }) == Refusal{Fault::handler, "has no handler 3"});
  });
}

TEST_CASE("handlers that flood each other, and wait for their sources, do not hang") {
  on_each_transport(2, [](Runtime& runtime) {
    const Words payload(3000);
    int calls = 0;
    const auto send = [&](int depth) {
      runtime.send_active(1 - runtime.rank(), 0, one(depth), payload).local.wait();
    };
    runtime.set_handler(0, [&](const ActiveMessage& message) {
      ++calls;
      const int depth = message.header_as<int>();
      for (int i = 0; i < 20 && depth > 0; ++i) send(depth - 1);
    });
    for (int i = 0; i < 5; ++i) send(2);
    runtime.quiesce();
    CHECK(calls == 5 * (1 + 20 + 20 * 20));
  });
}

// The other ranks have counted nothing by the time that a chain starts, and its starter counts one
// message and one ack. The first round therefore balances while nine hops are still to come.
TEST_CASE("quiescence waits for chains of delayed handlers, ten hops long") {
  on_each_transport(5, [](Runtime& runtime) {
    Chains chains(runtime);  // NOLINT(misc-const-correctness): its handlers change it
    for (int chain = 0; chain < 10; ++chain) {
      if (runtime.rank() == chain % 5) {
        std::this_thread::sleep_for(10ms);
        chains.pass_on({.left = 10, .is_deferred = chain % 2 == 1});
      }
      runtime.quiesce();
      REQUIRE(chains.hops() == 2 * (chain + 1));
      runtime.world().run(barrier());
    }
  });
}

TEST_CASE("quiescence handles nothing that is sent after another rank has left it") {
  on_each_transport(4, [](Runtime& runtime) {
    for (int phase = 0; phase < 200; ++phase) {
      std::vector<int> heard;
      runtime.set_handler(0,
                          [&](const ActiveMessage& got) { heard.push_back(got.header_as<int>()); });
      runtime.send_active((runtime.rank() + 1) % 4, 0, one(phase));
      runtime.quiesce();
      REQUIRE(heard == std::vector{phase});
    }
  });
}

}  // namespace copse::test
