#include "profile/summary.hpp"

#include "base/text.hpp"
#include "profile/findings.hpp"
#include "profile/words.hpp"
#include "support/checks.hpp"
#include "support/made_up_profile.hpp"

namespace copse::test {

using namespace profile;

TEST_CASE("the summary has the shares, the heaviest row first, and why the MPI ran a call") {
  const std::string summary = summarise(made_up_profile(4, 2));
  CHECK(summary == Has{"profile of 4 ranks: 100 s, 30% of it in collectives, and 15% waiting"});
  CHECK(summary == Has{"bandwidth\n  allreduce "});
  CHECK(summary == Has{"the MPI  an intercommunicator"});
}

TEST_CASE("the summary fits a screen, however much there is") {
  Report report = made_up_profile(1024, 700);
  for (int i = 0; i < 500; ++i) {
    const std::string name = std::to_string(i) + std::string(300, 'x');
    const Block block{.calls = 1, .seconds = 1e6, .ranks = 1};
    report.blocks[{"scan", "chain", "", name}] = block;
    report.sites[{.op = "scan", .site = {"/app", "", 9, name, "a.c", i + 1}}] = block;
  }
  const std::string summary = summarise(report);
  const auto lines = split(summary, '\n');
  CHECK(lines.size() <= 40);
  for (const std::string_view line : lines) CHECK(line.size() <= 132);
}

TEST_CASE("the first finding has the late rank, its host, its line and its lateness") {
  CHECK(findings(made_up_profile(1024, 700)).at(0) ==
        Has{"Late: rank 700 on node010, for allreduce at dot (cg.c:41). It came last 900 times, by "
            "22.2 ms on average, and the waiting took 20% of the run"});
}

TEST_CASE("a rank is blamed only for a delay that matters and stands out") {
  const auto blamed = [](double delay, std::uint64_t times, double all_waiting) {
    return late_rank({.calls = 4000,
                      .participants = 16'000,
                      .compared_calls = 4000,
                      .wait_seconds = all_waiting,
                      .last_rank = 2,
                      .last_delay_seconds = delay,
                      .last_calls = times,
                      .ranks = 4},
                     10);
  };
  CHECK(blamed(3, 900, 3.5) == 2);      // a habit
  CHECK(blamed(9, 1, 9.5) == 2);        // once, but for a third of the run
  CHECK_FALSE(blamed(1, 1, 1.1));       // a hiccup
  CHECK_FALSE(blamed(3, 300, 10));      // all take turns
  CHECK_FALSE(blamed(0.1, 1000, 0.1));  // always, but by next to nothing
}

TEST_CASE("ranks are listed in runs, and names cannot act on a terminal") {
  CHECK(describe_ranks({7, 0, 1, 2, 5}) == "ranks 0-2, 5, 7");
  CHECK(printable("a\x1b[2J\nb") == "a?[2J?b");
}

}  // namespace copse::test
