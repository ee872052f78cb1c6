#include "observe/report_collector.hpp"

#include <nlohmann/json.hpp>

#include "observe/call_log.hpp"
#include "profile/report.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// Sends each text as two messages: its length, and then its characters.
class RouterCollector final : public observe::ReportCollector {
 public:
  explicit RouterCollector(runtime::Runtime& runtime)
      : ReportCollector(runtime.rank(), runtime.ranks()), runtime_(runtime) {}

 private:
  void send(int peer, const std::string& text) const override {
    const std::size_t bytes = text.size();
    move(&p2p::Router::send, peer, {&bytes, sizeof bytes});
    move(&p2p::Router::send, peer, {text.data(), bytes});
  }

  std::string receive(int peer) const override {
    std::size_t bytes = 0;
    move(&p2p::Router::receive, peer, {&bytes, sizeof bytes});
    std::string text(bytes, '\0');
    move(&p2p::Router::receive, peer, {text.data(), bytes});
    return text;
  }

  void move(void (p2p::Router::*post)(p2p::Transfer&), int peer, const datav::View& data) const {
    p2p::Transfer transfer;
    transfer.peer = peer;
    transfer.tag = p2p::Tag::internal(digest("test collector"));
    transfer.data.append(data);
    (runtime_.router()->*post)(transfer);
    runtime_.wait_for({&transfer, 1});
  }

  runtime::Runtime& runtime_;
};

// Rank r has made 2^r calls, in r + 1 seconds.
profile::Report report_of(const runtime::Runtime& runtime, const std::string& communicator) {
  const double seconds = runtime.rank() + 1;
  profile::Report report{.ranks = runtime.ranks()};
  report.by_rank.push_back({.rank = runtime.rank()});
  report.blocks[{.op = "bcast", .communicator = communicator}] = {
      .calls = std::uint64_t{1} << runtime.rank(),
      .seconds = seconds,
      .ranks = 1,
      .min_seconds = seconds,
      .max_seconds = seconds};
  return report;
}

}  // namespace

TEST_CASE("rank 0 gets the sum of all reports, with each rank in it once") {
  for (const int ranks : {1, 2, 7}) {
    on_runtimes(ranks, shared_memory, [&](runtime::Runtime& runtime, runtime::Dispatcher&) {
      const profile::Report merged = RouterCollector(runtime).merge(report_of(runtime, "world"));
      if (runtime.rank() != 0) return;
      REQUIRE(merged.blocks.size() == 1);
      const profile::Block& block = merged.blocks.begin()->second;
      CHECK(block.calls == (1U << ranks) - 1);
      CHECK(block.seconds == ranks * (ranks + 1) / 2.0);
      CHECK(block.ranks == ranks);
      CHECK(block.min_seconds == 1);
      CHECK(block.max_seconds == ranks);
      std::vector<int> listed(ranks);
      for (const profile::Rank& entry : merged.by_rank) ++listed.at(entry.rank);
      CHECK(listed == std::vector<int>(ranks, 1));
    });
  }
}

TEST_CASE("a name that is not UTF-8 still makes one row for all ranks") {
  on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher&) {
    const profile::Report merged = RouterCollector(runtime).merge(report_of(runtime, "caf\xe9"));
    if (runtime.rank() == 0) CHECK(merged.blocks.size() == 1);
  });
}

TEST_CASE("the profile and the trace have every rank's calls, under that rank") {
  constexpr int ranks = 7;
  const Folder folder;
  const Environment environment{{"COPSE_PROFILE", folder.path("profile.json")},
                                {"COPSE_TRACE", folder.path("trace.json")}};
  on_ranks(ranks, [&](const p2p::Bootstrap& job) {
    runtime::Runtime runtime(job, Settings::load(environment));
    observe::CallLog log(runtime.observer(), runtime.make_world_group(), 1);
    observe::CallScope scope(log, {Op::bcast}, nullptr);
    scope.describe({{Op::bcast, "shm"}, std::size_t{1} << job.rank, ranks});
    scope.end(true);
    runtime.finish([&] {
      const observe::Observer& observer = runtime.observer();
      RouterCollector(runtime).publish(observer, runtime.settings(), observer.own_report());
    });
  });

  const profile::Report report = profile::read(folder.path("profile.json"));
  CHECK(profile::total(report.operations).bytes == (1U << ranks) - 1);

  const auto trace = nlohmann::json::parse(read_file(folder.path("trace.json")));
  std::vector<int> traced_bytes(ranks);
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    if (event.at("name").get<std::string>() != "bcast") continue;
    traced_bytes.at(event.at("pid").get<int>()) += event.at("args").at("bytes").get<int>();
  }
  for (int rank = 0; rank < ranks; ++rank) CHECK(traced_bytes[rank] == (1 << rank));
}

}  // namespace copse::test
