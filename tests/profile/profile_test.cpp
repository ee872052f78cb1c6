#include "profile/profile.hpp"

#include <nlohmann/json.hpp>

#include "support/checks.hpp"

namespace copse::test {
namespace {

using namespace profile;
using namespace std::chrono_literals;

const Label fast{.op = Op::allreduce, .algorithm = "shm"};
const Label declined{Op::bcast, "binomial", "shm", "the communicator is new"};

Report two_ranks() {
  Profile profile;
  Ledger world(profile, "world");
  world.record(fast, 8, 2, 1ms);
  world.record(fast, 8, 2, 2ms);
  Ledger(profile, "freed").record(declined, 100, 2, 5ms);
  Report report = profile.report();
  report.merge(deserialise(serialise(profile.report())));
  return report;
}

}  // namespace

TEST_CASE("the file sums over ranks, and keeps communicators that were freed") {
  const auto expected = nlohmann::json::parse(R"([
    {"op": "allreduce", "algorithm": "shm", "calls": 4, "bytes": 32, "seconds": 0.006,
     "participants": 2},
    {"op": "bcast", "algorithm": "binomial", "calls": 2, "bytes": 200, "seconds": 0.01,
     "participants": 2, "reason": "not shm: the communicator is new"}])");
  const auto file = nlohmann::json::parse(to_json(two_ranks()));
  CHECK(file["format"] == 1);
  CHECK(file["ranks"] == 2);
  CHECK(file["collectives"] == expected);
  CHECK(file["communicators"][0]["name"] == "freed");
  CHECK(file["communicators"][0]["collectives"][0] == expected[1]);
}

TEST_CASE("the summary puts the slowest row first") {
  const std::string summary = summarise(two_ranks());
  CHECK(summary == Has{"profile of 2 ranks"});
  CHECK(summary == Has{"not shm: the communicator is new\n  allreduce"});
}

TEST_CASE("very many communicators are counted together") {
  Profile profile;
  for (int i = 0; i < 1000; ++i) Ledger(profile, std::to_string(i)).record(fast, 8, 2, 1ms);
  const Report report = profile.report();
  CHECK(report.communicators.size() == Profile::max_named_communicators + 1);
  CHECK(report.totals().begin()->second.calls == 1000);
}

}  // namespace copse::test
