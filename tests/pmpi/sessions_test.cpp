// Programs that use MPI_Session. programs/sessions.c has the letters of their steps.
#include "pmpi/launch.hpp"
#include "profile/report.hpp"

namespace copse::test {
namespace {

const std::string too_early = "no session had made a communicator of all ranks yet";

struct SessionJob {
  SessionJob(const std::string& steps, const std::string& others_steps, std::string settings = "")
      : command(fmt::format("{} $MPIEXEC -n 1 $WAY sessions {} : -n 1 $WAY sessions {}",
                            std::move(settings), steps, others_steps)) {}
  explicit SessionJob(const std::string& steps) : SessionJob(steps, steps) {}

  bool runs_without_copse() const { return shell("WAY=; " + command).status == 0; }

  // Without a profile, and then with one.
  profile::Report run() const {
    for (const std::string profile : {"", "COPSE_PROFILE=run.json "}) {
      const Outcome outcome = shell("WAY='copse run'; " + profile + command, folder);
      INFO(command, "\n", outcome.out, outcome.err);
      REQUIRE(outcome.status == 0);
      CHECK(occurrences(outcome.err, "copse:") <= (profile.empty() ? 0 : 2));
    }
    return profile::read(folder.path("run.json"));
  }

  // Those that copse has run. The MPI must have run `passed_on`.
  long served_calls(long passed_on = 0) const {
    long served = 0;
    for (const auto& [key, block] : run().operations) {
      const auto calls = static_cast<long>(block.calls);
      if (key.algorithm != "mpi") served += calls;
      if (key.reason == too_early) passed_on -= calls;
    }
    CHECK(passed_on == 0);
    return served;
  }

  std::string command;
  Folder folder;
};

}  // namespace

TEST_SUITE("sessions") {
  TEST_CASE("copse serves a program that never calls MPI_Init") {
    CHECK(SessionJob("swbec").served_calls() == 2 * 7);
    for (const char* const transport : {"ofi", "mpi COPSE_RANKS_PER_NODE=1"})
      CHECK(SessionJob("swc", "swc", std::string("COPSE_TRANSPORT=") + transport).served_calls() ==
            2 * 2);
  }

  TEST_CASE("a session may begin before or after MPI_Init, and end before or after MPI_Finalize") {
    for (const auto& [steps, calls] :
         {std::pair{"IswcF", 3}, {"swIcF", 5}, {"sIwcF", 3}, {"IswbFec", 10}, {"swbIFec", 12}}) {
      INFO(std::string(steps));
      // Intel MPI takes a session for a first MPI_Init.
      if (*steps == 's' && (is_on("intel") || is_on("intel_abi"))) continue;
      CHECK(SessionJob(steps).served_calls() == 2 * calls);
    }
  }

  TEST_CASE("one rank's session may outlast MPI_Finalize") {
    const SessionJob job("IswdFc", "IswcF");
    if (!job.runs_without_copse()) return skip("this MPI needs the session on all ranks");
    CHECK(job.served_calls() == 3 + 3);
  }

  TEST_CASE("copse starts anew with the MPI, and the profile has both parts") {
    const SessionJob job("swcIF");
    if (!job.runs_without_copse()) return skip("this MPI cannot start twice");
    CHECK(job.served_calls() == 2 * 3);
  }

  TEST_CASE("until a communicator has all ranks the MPI runs the calls, and the profile says so") {
    CHECK(SessionJob("sowc").served_calls(2 * 4) == 2 * 2);
    CHECK(SessionJob("IsocF").served_calls(2 * 2) == 2 * 1);
    const profile::Report alone = SessionJob("soc").run();
    CHECK(alone.unseen == Has{"only rank 0's calls are counted"});
    CHECK(total(alone.operations).bytes == 2 * sizeof(int));
  }

  TEST_CASE("the MPI applies the program's own operator there") {
    CHECK(SessionJob("swuc").served_calls() == 2 * 4);
  }

  TEST_CASE("ranks with and without a session make a communicator from a group") {
    const SessionJob job("IsgcF", "IgF");
    if (!job.runs_without_copse()) return skip("this MPI needs a session's group");
    CHECK(job.served_calls(1) == 2);  // the rank without a session gives another reason
  }

  TEST_CASE("a communicator outlasts one start of copse, and is freed under the next") {
    const SessionJob job("IsoFwc");
    if (!job.runs_without_copse()) return skip("this MPI makes no communicator after MPI_Finalize");
    CHECK(job.served_calls(2 * 6) == 2 * 3);
  }

  TEST_CASE("a bad setting stops such a program too") {
    const Outcome outcome = shell("$MPIEXEC -n 2 copse run env COPSE_BCAST=absent sessions swc");
    CHECK(outcome.status != 0);
    CHECK(occurrences(outcome.err, "copse: COPSE_BCAST") == 1);
  }
}

}  // namespace copse::test
