#include "profile/imbalance.hpp"

#include "profile/findings.hpp"
#include "profile/split.hpp"
#include "profile/summary.hpp"
#include "support/checks.hpp"
#include "support/made_up_profile.hpp"

namespace copse::test {
namespace {

std::vector<int> busiest_ranks(const profile::Report& report) {
  std::vector<int> late;
  for (const profile::Rank& rank : report.by_rank) {
    if (rank.is_late) late.push_back(rank.rank);
  }
  return late;
}

}  // namespace

TEST_CASE("a busy rank is found at the end of a chain of any length") {
  const profile::Report report = made_up_ring(10'000, 700);
  CHECK(busiest_ranks(report) == std::vector{700});
  CHECK(report.by_rank[700].caused_seconds == doctest::Approx(9'999 * 60));
  CHECK(profile::findings(report).at(0) ==
        Has{"Late: rank 700 on node. It is busy for 95 s, and the others for 35 s on average. They "
            "wait for it for 60% of the run, mostly in recv at swap (halo.c:12) from "});
}

TEST_CASE("a late rank comes after a finding that costs more of the run") {
  profile::Report report = made_up_ring(4, 2);
  report.stacks[{.op = "file_write", .call_class = "io"}] = {.calls = 1, .seconds = 240};
  for (profile::Rank& rank : report.by_rank) rank.classes["io"] = 60;
  const std::vector<std::string> found = profile::findings(report);
  CHECK(found.at(0) == Has{"The MPI's I/O calls take 60% of the run"});
  CHECK(found.at(1) == Has{"Late: rank 2"});
}

TEST_CASE("the summary opens with the split of the time, and its spread") {
  const std::string summary = profile::summarise(made_up_ring(4, 2));
  CHECK(summary == Has{"profile of 4 ranks: 100 s, 50% of it in MPI, and 45% waiting for other "
                       "ranks\n\n  time "});
  CHECK(summary == Has{"point-to-point    50%"});
  CHECK(summary == Has{"35 s        0  95 s        2\n"});
}

TEST_CASE("ranks that all spend long on messages blame nobody") {
  const profile::Report report =
      made_up_messages(8, [](int rank) { return 40.0 + rank; }, [](int rank) { return rank ^ 1; });
  CHECK(busiest_ranks(report).empty());
  CHECK(profile::findings(report).at(0) ==
        Has{"The MPI's point-to-point calls take 56% of the run, mostly in recv at"});
}

TEST_CASE("a rank that takes half as long again stands out among many, but not beside one") {
  const auto with_ranks = [](int ranks) {
    return made_up_messages(
        ranks, [](int rank) { return rank == 1 ? 99.0 : 66.0; },
        [=](int rank) { return (rank + 1) % ranks; });
  };
  CHECK(busiest_ranks(with_ranks(8)) == std::vector{1});
  CHECK(busiest_ranks(with_ranks(2)).empty());
}

TEST_CASE("a busier rank that nobody needs is not blamed") {
  const auto busy = [](int rank) { return std::array{20.0, 70.0, 99.0, 98.0}.at(rank); };
  CHECK(busiest_ranks(made_up_messages(4, busy, [](int rank) { return rank ^ 1; })) ==
        std::vector{1});
}

TEST_CASE("ranks that are about as busy are late together, unless they are most") {
  const auto anyone = [](int) { return profile::any_rank; };
  const auto with_busy = [&](int count) {
    return made_up_messages(8, [&](int rank) { return rank < count ? 95.0 - rank : 20.0; }, anyone);
  };
  CHECK(profile::findings(with_busy(3)).at(0) == Has{"Late: ranks 0-2. "});
  CHECK(busiest_ranks(with_busy(7)).empty());
}

TEST_CASE("a rank that has only lacked a core is not late") {
  profile::Report report = made_up_ring(4, 2);
  report.by_rank[2].queued_share = 0.5;
  profile::trace_imbalance(report);
  CHECK(busiest_ranks(report).empty());
}

TEST_CASE("faster collectives gain neither their waiting, nor more than the busiest rank leaves") {
  profile::Report report{
      .ranks = 2,
      .by_rank = {{0, "", 100, {{"allreduce", {60, 45}}}}, {1, "", 100, {{"allreduce", {20, 5}}}}}};
  CHECK(profile::most_gain_seconds(report) == 15);
  report.by_rank[0].ops = {{"bcast", {70}}};
  report.by_rank[1].ops = {{"bcast", {2}}};
  CHECK(profile::most_gain_seconds(report) == 2);
}

}  // namespace copse::test
