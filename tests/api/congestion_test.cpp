#include "job.hpp"

namespace copse::test {
namespace {

// How much of a backlog of 64 MiB has come when a message does that was sent after it.
double share_ahead(const Runtime& runtime, std::size_t backlog_messages, std::size_t last_bytes,
                   int priority) {
  const Communicator world = runtime.world();
  std::vector<std::byte> backlog(64 * mib);
  std::vector<std::byte> last(last_bytes);
  const std::size_t bytes = backlog.size() / backlog_messages;
  const auto part = [&](std::size_t i) { return std::span(backlog).subspan(i * bytes, bytes); };
  std::vector<Request> requests;
  std::size_t arrivals = 0;
  std::size_t ahead = 0;
  if (world.rank() == 1) {
    for (std::size_t i = 0; i < backlog_messages; ++i)
      requests.push_back(world.start_receive(0, 1, part(i), [&](const Status&) { ++arrivals; }));
    requests.push_back(world.start_receive(0, 2, last, [&](const Status&) { ahead = arrivals; }));
  }
  with_rank_1_stopped(runtime, [&] {
    for (std::size_t i = 0; i < backlog_messages; ++i)
      requests.push_back(world.start_send(1, 1, part(i)));
    requests.push_back(world.start_send(1, 2, last, {priority}));
  });
  wait_all(requests);
  world.run(bcast(one(ahead), 1));
  return static_cast<double>(ahead) / static_cast<double>(backlog_messages);
}

void check_stalled_sends(const Runtime& runtime, const std::function<void()>& after_each) {
  const Communicator world = runtime.world();
  const Words sent = words(1000, 0);
  Words got(sent.size());
  std::vector<Request> requests;
  for (int i = 0; i < 1000 && world.rank() == 1; ++i)
    requests.push_back(world.start_receive(0, i, one(got[i])));
  const std::uint64_t before = runtime.traffic().packets;
  with_rank_1_stopped(runtime, [&] {
    for (int i = 0; i < 1000; ++i) {
      requests.push_back(world.start_send(1, i, one(sent[i])));
      after_each();
    }
  });
  wait_all(requests);
  const std::uint64_t packets = runtime.traffic().packets - before;
  if (world.rank() == 1) {
    CHECK(got == sent);
  } else {
    CHECK(packets > 0);
    CHECK(packets < 100);
  }
}

}  // namespace

TEST_CASE("1,000 tiny sends to a stalled link take under 100 packets") {
  on_each_transport(2, [](Runtime& runtime) {
    check_stalled_sends(runtime, [] {});
    // Each poll finds that the kernel has taken what was sent, as the worker may at any time.
    check_stalled_sends(runtime, [&] { runtime.poll(); });
  });
}

TEST_CASE("an urgent message overtakes a backlog of 64 MiB, and an ordinary one does not") {
  on_each_transport(2, [](Runtime& runtime) {
    CHECK(share_ahead(runtime, 64, 1 * mib, 1) < 0.25);
    CHECK(share_ahead(runtime, 16'384, 4 * kib, 1) < 0.25);
    CHECK(share_ahead(runtime, 64, 1 * mib, 0) > 0.75);
    CHECK(share_ahead(runtime, 16'384, 4 * kib, 0) > 0.75);
  });
}

TEST_CASE("local completion waits for a target that lags by 1 MiB") {
  on_each_transport(2, [](Runtime& runtime) {
    runtime.set_handler(0, [](const ActiveMessage&) {});
    const std::vector<std::byte> payload(4 * kib);
    std::vector<Delivery> deliveries;
    with_rank_1_stopped(runtime, [&] {
      for (int i = 0; i < 300; ++i) deliveries.push_back(runtime.send_active(1, 0, {}, payload));
      CHECK(deliveries[200].local.test());
      CHECK_FALSE(deliveries[256].local.test());
    });
    for (Delivery& delivery : deliveries) delivery.wait();
    runtime.quiesce();
  });
}

TEST_CASE("the recommended payload falls while a target lags, and rises again") {
  on_each_transport(2, [](Runtime& runtime) {
    runtime.set_handler(0, [](const ActiveMessage&) {});
    const std::size_t calm_bytes = runtime.recommended_payload_bytes(1);
    CHECK(calm_bytes > 4 * kib);
    CHECK(runtime.recommended_payload_bytes(1, 1 * kib) == calm_bytes - 1 * kib);
    const std::vector<std::byte> payload(calm_bytes);
    with_rank_1_stopped(runtime, [&] {
      for (int i = 0; i < 200; ++i) runtime.send_active(1, 0, {}, payload).detach();
      CHECK(runtime.recommended_payload_bytes(1) < calm_bytes / 8);
      CHECK(runtime.recommended_payload_bytes(0) == calm_bytes);
    });
    runtime.quiesce();
    CHECK(runtime.recommended_payload_bytes(1) == calm_bytes);
  });
}

}  // namespace copse::test
