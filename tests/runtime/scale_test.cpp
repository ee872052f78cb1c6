// One real rank in a made-up job.
#include <malloc.h>

#include <utility>

#include "support/checks.hpp"
#include "support/ranks.hpp"
#include "support/skip.hpp"

namespace copse::test {
namespace {

struct SilentTransport final : p2p::HostTransport {
  void send(p2p::Transfer& /*transfer*/) override { FAIL("a message was sent"); }
  void receive(p2p::Transfer& /*transfer*/) override { FAIL("a message was expected"); }
  bool poll() override { return false; }
  void abandon(const Error& /*cause*/) override {}
  std::optional<int> find_sender(p2p::Tag /*tag*/) override { return {}; }
  void require_same_call(p2p::Tag /*tag*/, std::uint32_t /*signature*/) override {}
  bool moves_in_background() const override { return false; }
  void leave_background() override {}
  std::string_view similar_provider() const override { return "tcp"; }
  void send_alert(int /*rank*/, const p2p::Alert& /*alert*/) override {}
  std::optional<p2p::Alert> take_alert() override { return std::exchange(alert, {}); }
  bool is_flushed() override { return true; }
  void close() noexcept override {}

  std::optional<p2p::Alert> alert;
};

// The other ranks are like rank 0, but on other machines, 128 on each.
p2p::Bootstrap made_up_job(int ranks) {
  p2p::Bootstrap job;
  job.ranks = ranks;
  job.start_allgather = [](std::span<const std::byte> mine, std::span<std::byte> all) -> void* {
    p2p::ProcessInfo info;
    REQUIRE(mine.size() == sizeof info);
    std::memcpy(&info, mine.data(), sizeof info);
    for (std::size_t rank = 0; rank < all.size() / sizeof info; ++rank) {
      if (rank % 128 == 1) ++info.machine;
      std::memcpy(&all[rank * sizeof info], &info, sizeof info);
    }
    return nullptr;
  };
  job.start_allreduce = [](std::span<std::byte>, p2p::Bootstrap::Combine) -> void* {
    return nullptr;
  };
  job.test_allgather = [](void*) { return true; };
  job.free_allgather = [](void*) {};
  return job;
}

double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

}  // namespace

TEST_CASE("an alert that the host's transport has received outside a poll is acted on") {
  on_ranks(1, [](const p2p::Bootstrap&) {
    auto host = std::make_unique<SilentTransport>();
    host->alert = p2p::Alert::of(p2p::Alert::Kind::failed, 1, {Fault::mismatch, "a mistake"});
    const runtime::Runtime runtime(made_up_job(2), Settings(),
                                   runtime::HostOptions{nullptr, std::move(host)});
    runtime.progress().advance();
    CHECK_THROWS_AS(runtime.router()->throw_if_failed(), Error);
  });
}

TEST_CASE("a rank keeps at most 32 bytes for each remote rank that it never talks to") {
  if (heap_bytes() == 0) return skip("a sanitizer has the heap");
  on_ranks(1, [](const p2p::Bootstrap&) {
    const auto kept_bytes = [](int ranks) {
      const double before = heap_bytes();
      runtime::Runtime runtime(made_up_job(ranks), Settings(),
                               runtime::HostOptions{nullptr, std::make_unique<SilentTransport>()});
      REQUIRE_FALSE(runtime.connection_failure().has_value());
      const runtime::Dispatcher world(runtime);
      return heap_bytes() - before;
    };
    kept_bytes(1000);  // what a process makes only once
    const double bytes_per_rank = (kept_bytes(101'000) - kept_bytes(1000)) / 100'000;
    MESSAGE(bytes_per_rank, " bytes for each rank");
    CHECK(bytes_per_rank >= sizeof(int));
    CHECK(bytes_per_rank <= 32);
  });
}

}  // namespace copse::test
