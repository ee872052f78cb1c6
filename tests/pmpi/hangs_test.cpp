// Jobs that hang, disagree or are cut short.
#include "pmpi/patient.hpp"
#include "profile/report.hpp"

namespace copse::test {
namespace {

const std::string impatient = "COPSE_STALL_SECONDS=1 COPSE_STALL_ABORT=1 ";

// What copse has said before it stopped the job.
std::string last_words(const std::string& ailment, const std::string& settings, int ranks = 4) {
  const Outcome job = examine(ailment, settings, Folder(), ranks);
  INFO(job.out, job.err);
  CHECK(job.status != 0);
  CHECK(job.status != 124);  // the time limit's
  CHECK(occurrences(job.err, "copse: ") == 1);
  return job.err;
}

}  // namespace

TEST_SUITE("hangs") {
  TEST_CASE("a rank that skips a barrier is named, with what it last did") {
    for (const char* settings :
         {"", "COPSE_DEFAULT=mpi", "COPSE_RANKS_PER_NODE=3",
          "COPSE_RANKS_PER_NODE=3 COPSE_TRANSPORT=mpi THREAD_LEVEL=multiple"}) {
      CAPTURE(settings);
      const std::string words = last_words("skips-and-sleeps", impatient + settings, 7);
      CHECK(words == Has{"has been in barrier on world at barrier_unless (" + site("barrier")});
      CHECK(words == Has{"\n  not arrived: rank 2 on "});
      CHECK(words ==
            Has{"in no collective, after allreduce on world at first_sum (" + site("first")});
      CHECK(occurrences(words, "not arrived") == 1);
    }
  }

  TEST_CASE("so is one that has gone on to MPI_Finalize") {
    const std::string words = last_words("skips-and-ends", impatient);
    CHECK(words == Has{"not arrived: rank 2 on "});
    CHECK(words == Has{"in MPI_Finalize, after allreduce"});
  }

  TEST_CASE("and one that has gone on to another call") {
    // One call is the MPI's and one copse's, so neither can take the other's data and go on.
    const std::string words = last_words("skips-and-goes-on", impatient + "COPSE_BARRIER=mpi");
    CHECK(words == Has{"rank 2 "});
    CHECK(words == Has{"in another call: "});
    CHECK(words == Has{site("barrier")});
    CHECK(words == Has{site("next")});
  }

  TEST_CASE("and one that a request waits for") {
    const std::string words = last_words("skips-a-request", impatient);
    CHECK(words == Has{"has waited for ibarrier on world at skips_a_request (" + site("request")});
    CHECK(words == Has{"not arrived: rank 2 on "});
  }

  TEST_CASE("new communicators with the same members") {
    CHECK(last_words("skips-a-twin", impatient, 2) == Has{"not arrived: rank 0 on "});
    const std::string words = last_words("crosses-twins", impatient, 2);
    CHECK(words == Has{site("one twin")});
    CHECK(words == Has{site("other twin")});
    REQUIRE(occurrences(words, "in barrier on #") == 2);
    const std::string first_name = words.substr(words.find('#'), std::size("#3fa9c210"));
    CHECK(occurrences(words, first_name) == 1);
  }

  TEST_CASE("waits that keep returning, and a call that has thrown, are no stalls") {
    for (const char* ailment : {"serves", "recovers"}) {
      const Folder folder;
      const Outcome job = examine(ailment, impatient, folder, 2);
      INFO(ailment, ": ", job.err);
      CHECK(job.status == 0);
      CHECK(std::filesystem::exists(folder.path("caught")) == (ailment == std::string("recovers")));
    }
  }

  TEST_CASE("a stall is told once, and the job goes on") {
    const Outcome job = examine("dawdles", "COPSE_STALL_SECONDS=0.5");
    CHECK(job.status == 0);
    CHECK(occurrences(job.err, "stall:") == 1);
    CHECK(job.err == Has{"not arrived: rank 2 on "});
  }

  TEST_CASE("the check names ranks that disagree on a root, with both sides' lines") {
    for (const char* settings :
         {"", "COPSE_DEFAULT=mpi", "COPSE_RANKS_PER_NODE=2",
          "COPSE_RANKS_PER_NODE=2 COPSE_TRANSPORT=mpi THREAD_LEVEL=multiple"}) {
      const std::string words = last_words("other-root", std::string("COPSE_CHECK=1 ") + settings);
      CHECK(words == Has{"rank 3: bcast with root 1, 8 bytes at other_root (" + site("odd root")});
      CHECK(words ==
            Has{"ranks 0-2: bcast with root 0, 8 bytes at other_root (" + site("usual root")});
    }
  }

  TEST_CASE("the check compares operations, lengths and operators") {
    const auto checked = [](const char* ailment) { return last_words(ailment, "COPSE_CHECK=1"); };
    CHECK(checked("skips-and-goes-on") == Has{"rank 2: allreduce, 8 bytes, MPI_MAX at "});
    CHECK(checked("skips-and-ends") == Has{"rank 2: no further call"});
    CHECK(checked("other-length") == Has{"rank 1: bcast with root 0, 12 bytes"});
    CHECK(checked("other-operator") == Has{"rank 1: allreduce, 8 bytes, MPI_MAX"});
    CHECK(checked("other-block") == Has{"rank 0 expects 4 bytes from rank 2"});
  }

  TEST_CASE("MPI_Abort leaves a profile of all ranks") {
    const Folder folder;
    CHECK(examine("aborts", "COPSE_PROFILE=run.json", folder).status != 0);
    const std::string summary = unwrapped(shell("copse report run.json", folder).out);
    CHECK(summary == Has{"what 4 of its 4 ranks last saved"});
    CHECK(summary == Has{"rank 2 was in no collective, after allreduce"});
    CHECK(summary == Has{"ranks 0-1, 3 were in barrier on world at aborts (" + site("never left")});
    CHECK(shell("copse report run.json --csv --table sites", folder).out == Has{",400,3200,"});
  }

  TEST_CASE("the last calls before it, which nobody has compared, do not pass for transfer") {
    const Folder folder;
    CHECK(examine("late-then-aborts", "COPSE_PROFILE=run.json", folder).status != 0);
    const std::string summary = unwrapped(shell("copse report run.json", folder).out);
    CHECK(summary == Has{"Late: rank 2 "});
    const profile::Block sums = profile::read(folder.path("run.json")).operations.begin()->second;
    CHECK(sums.compared_calls > 0.75 * 800);
    CHECK(profile::transfer_seconds(sums) < 0.1 * sums.seconds);
  }

  TEST_CASE("SIGTERM leaves a profile too, and the next clean run clears it away") {
    const Folder folder;
    shell(with_yield +
              "COPSE_PROFILE=run.json $MPIEXEC -n 4 copse run patient skips-and-sleeps & job=$!\n"
              "until copse report run.json 2>&1 | grep -q '0-1, 3 were in barrier' &&\n"
              "      copse report run.json | grep -q '4 of its 4'; do sleep 0.2; done\n"
              "kill -TERM $job; wait $job",
          folder);
    const std::string summary = unwrapped(shell("copse report run.json", folder).out);
    CHECK(summary == Has{"The job has not ended in good order"});
    CHECK(summary == Has{"rank 2 was in no collective, after allreduce"});
    REQUIRE(examine("late-in-half", "COPSE_PROFILE=run.json", folder, 2).status == 0);
    CHECK(shell("ls", folder).out == "run.json\n");
  }
}

}  // namespace copse::test
