#include "profile/summary.hpp"

#include <limits>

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

TEST_CASE("ranks that lack a core are named") {
  Report report = made_up_profile(4, 2);
  CHECK_FALSE(summarise(report) == Has{"core"});
  report.by_rank[0].queued_share = report.by_rank[1].queued_share = 0.5;
  CHECK(summarise(report) == Has{"For 50% of the run, ranks 0-1 had to wait for a core"});
}

TEST_CASE("the MPI is not named if it has run nothing, however short the run") {
  Report report{.ranks = 1,
                .by_rank = {{.run_seconds = std::numeric_limits<double>::denorm_min()}}};
  report.operations[{"barrier", "shm"}].calls = 1;
  CHECK_FALSE(summarise(report) == Has{"The MPI's own algorithms"});
}

TEST_CASE("a function is named without its templates' arguments") {
  const auto named = [](const char* function) {
    return describe(Site{"/app", "", 1, function, "a.c", 2});
  };
  CHECK(named("Foam::Field<double, Foam::Mesh<3> >::solve") == "Foam::Field::solve (a.c:2)");
  CHECK(named("Log::operator<<") == "Log::operator<< (a.c:2)");
  CHECK(named("<module>") == "<module> (a.c:2)");
}

TEST_CASE("ranks are listed in runs, and names cannot act on a terminal") {
  CHECK(describe_ranks({7, 0, 1, 2, 5}) == "ranks 0-2, 5, 7");
  CHECK(printable("a\x1b[2J\nb") == "a?[2J?b");
}

}  // namespace copse::test
