// MPI programs that use the C++ API, or its worker.
#include "pmpi/launch.hpp"

namespace copse::test {

TEST_SUITE("company") {
  TEST_CASE("a program that uses both the shim and the API has one engine and one profile") {
    for (const std::string settings : {"", "COPSE_RANKS_PER_NODE=2", "COPSE_PROGRESS=thread"}) {
      const Folder folder;
      const Outcome outcome = shell(
          fmt::format("{} {} COPSE_SCAN=pipeline COPSE_PROFILE=run.json $MPIEXEC -n 4 copse run "
                      "with_api",
                      with_yield, settings),
          folder);
      INFO(settings, "\n", outcome.out, outcome.err);
      REQUIRE(outcome.status == 0);
      CHECK(occurrences(outcome.out, "sums 4 and 4 with 1 worker\n") == 4);
      CHECK(occurrences(outcome.out, "sums 2 and 2 with 1 worker\n") == 4);
      CHECK(occurrences(outcome.out, "the runtime has finished") == 4);
      CHECK(occurrences(outcome.err, "copse: profile of") == 1);
      Calls calls = read_calls(folder.path("run.json"));
      CHECK(calls["scan pipeline"] == 8);
      std::erase_if(calls, [](const auto& row) { return !row.first.starts_with("iallreduce"); });
      CHECK_FALSE(calls.empty());
    }
  }

  TEST_CASE("a runtime can follow one that an exception has ended on the shim's engine") {
    const Outcome outcome =
        shell(fmt::format("{} $MPIEXEC -n 4 copse run with_api abandon", with_yield));
    INFO(outcome.out, outcome.err);
    CHECK(outcome.status == 0);
    CHECK(occurrences(outcome.out, "sums 2 and 2") == 4);
  }

  TEST_CASE("the API needs no shim, and none that runs collectives") {
    for (const std::string way : {"", "COPSE_DEFAULT=mpi copse run", "COPSE_DISABLE=1 copse run"}) {
      const Outcome outcome =
          shell(fmt::format("{} $MPIEXEC -n 2 env {} with_api", with_yield, way));
      INFO(way, "\n", outcome.err);
      CHECK(outcome.status == 0);
      CHECK(occurrences(outcome.out, "sums 2 and 2 with 1 worker\n") == 2);
    }
  }

  TEST_CASE("the example of the API in an MPI program") {
    if (!is_on("mpich")) return skip("the examples are built for MPICH only");
    const Outcome example = shell("$MPIEXEC -n 2 $BUILD/examples/ping_pong");
    CHECK(example.status == 0);
    CHECK(occurrences(example.out, "100 arrivals, the ball holds 200,") == 2);
  }

  TEST_CASE("COPSE_PROGRESS=thread gives an MPI program's requests to the worker") {
    std::string cases =
        "a late rank rounds*,a request completes*,threads start*,a call goes on while its rank "
        "makes*";
    if (is_on_mpi4()) cases += ",a persistent call reads*";
    for (const char* settings : {"", " COPSE_TRANSPORT=ofi"})
      launch_ours(2, std::string("COPSE_PROGRESS=thread") + settings, cases);
    launch_ours(2, "COPSE_PROGRESS=thread COPSE_PROGRESS_CORES=0", "the worker is on core 0*");
    const Outcome outcome =
        shell("COPSE_PROGRESS=thread COPSE_PROGRESS_CORES=1023 $MPIEXEC -n 2 copse run one_sum");
    CHECK(outcome.status == 2);
    CHECK(outcome.err == Has{"COPSE_PROGRESS_CORES: the worker cannot run on core 1023"});
  }
}

}  // namespace copse::test
