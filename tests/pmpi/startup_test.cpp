#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

const std::string two_sums = "sum 2\nsum 2\n";

long figure(const Outcome& footprint, const std::string& label) {
  return std::stol(footprint.out.substr(footprint.out.find(label) + label.size()));
}

}  // namespace

TEST_SUITE("start-up") {
  TEST_CASE("without settings copse says nothing") {
    const Outcome outcome = shell("$MPIEXEC -n 2 copse run one_sum");
    CHECK(outcome.out == two_sums);
    CHECK(outcome.err.empty());
  }

  TEST_CASE("copse can stand before the launcher, after it, or do without") {
    for (const char* command :
         {"$MPIEXEC -n 2 copse run one_sum", "copse run $MPIEXEC -n 2 one_sum",
          "$MPIEXEC -n 2 copse run sh -c one_sum", "copse run one_sum",
          "$MPIEXEC -n 2 copse run load_late $PROGRAMS/libone_sum_module.so"}) {
      INFO(command);
      const Outcome outcome = shell(fmt::format("COPSE_PROFILE=1 {}", command));
      CHECK(outcome.status == 0);
      CHECK(occurrences(outcome.err, "copse: profile of") == 1);
      CHECK(outcome.err == Has{"allreduce  shm"});
    }
  }

  TEST_CASE("the profile file has the fields that users rely on") {
    const Folder folder;
    shell(with_yield + "COPSE_PROFILE=run.json $MPIEXEC -n 5 copse run one_sum", folder);
    auto file = nlohmann::json::parse(read_file(folder.path("run.json")));
    CHECK(file["format"] == 1);
    CHECK(file["ranks"] == 5);
    CHECK(file["collectives"][0]["bytes"] == 20);
    CHECK(file["collectives"][0]["seconds"] > 0);
    CHECK(read_calls(folder.path("run.json")) == Calls{{"allreduce shm_flat", 5}});
  }

  TEST_CASE("COPSE_DEFAULT=mpi only profiles, and COPSE_DISABLE does not even do that") {
    const Folder folder;
    const std::string job = " COPSE_PROFILE=run.json $MPIEXEC -n 2 copse run one_sum";
    for (const std::string disable : {"COPSE_DISABLE=1", "COPSE_DISABLE=yes"}) {
      const Outcome outcome = shell(disable + job + " && ls", folder);
      CHECK(outcome.out + outcome.err == two_sums);
    }
    CHECK(shell("COPSE_DEFAULT=mpi" + job, folder).out == two_sums);
    CHECK(read_calls(folder.path("run.json")) == Calls{{"allreduce mpi (COPSE_DEFAULT=mpi)", 2}});
  }

  TEST_CASE("a plug-in's algorithm is run and profiled like our own") {
    Calls calls = launch_ours(
        5, with_yield + "COPSE_PLUGINS=$BUILD/examples/libboth_ways.so COPSE_ALLGATHER=both_ways",
        "ranks spell*,uneven blocks in any*");
    CHECK(calls["allgather both_ways"] > 0);
    CHECK(calls["allgatherv both_ways"] > 0);
  }

  TEST_CASE("a bad setting stops the job with one message") {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"COPSE_BCAST=twotree $MPIEXEC -n 2 copse run one_sum",
         "copse: COPSE_BCAST=twotree: no such algorithm 'twotree'. Did you mean two_tree? "
         "Choices: "},
        {"COPSE_PROFILE=absent/run.json $MPIEXEC -n 2 copse run one_sum",
         "COPSE_PROFILE=absent/run.json: cannot write to "},
        {"$MPIEXEC -n 1 copse run one_sum : -n 1 env COPSE_REDUCE=binomial copse run one_sum",
         "copse: COPSE_REDUCE differs between rank 0 and rank 1"}};
    for (const auto& [command, message] : cases) {
      const Outcome outcome = shell(command);
      CHECK(outcome.status == 2);
      CHECK(outcome.out.empty());
      CHECK(outcome.err == Has{message});
      // Open MPI's launcher adds its own lines about the status.
      CHECK(occurrences(outcome.err, is_on_open_mpi() ? "copse: " : "\n") == 1);
    }
  }

  TEST_CASE("an unknown name, or a network that cannot be had, costs one warning") {
    for (const char* settings :
         {"COPSE_BCST=shm", "COPSE_TRANSPORT=ofi COPSE_OFI_PROVIDER=absent"}) {
      const Outcome outcome = shell(fmt::format("{} $MPIEXEC -n 2 copse run one_sum", settings));
      CHECK(outcome.out == two_sums);
      CHECK(outcome.err.starts_with("copse: "));
      CHECK(occurrences(outcome.err, "\n") == 1);
    }
  }

  TEST_CASE("a profile on standard output leaves what is there already") {
    const Outcome outcome = shell(
        "COPSE_PROFILE=/dev/stdout copse run one_sum >>log; COPSE_PROFILE=/dev/stdout copse run "
        "one_sum >>log; cat log");
    CHECK(occurrences(outcome.out, "\"format\"") == 2);
  }

  TEST_CASE("start-up takes 8 collectives at most, and 128 bytes for each further rank") {
    for (const std::string& transport : {std::string(), over_mpi}) {
      const auto start = [&](int ranks) {
        return shell(
            fmt::format("{}{} COPSE_RANKS_PER_NODE=2 $MPIEXEC -n {} copse run counted_start",
                        with_yield, transport, ranks));
      };
      // The roll call has all of its three rounds from 10 ranks on.
      const Outcome few = start(10);
      const Outcome more = start(13);
      INFO(transport, few.out, more.out, more.err);
      CHECK(figure(more, "collectives") == figure(few, "collectives"));
      CHECK(figure(more, "collectives") <= 8);
      CHECK(figure(more, "bytes") > figure(few, "bytes"));
      CHECK(figure(more, "bytes") - figure(few, "bytes") <= 3 * 128);
    }
  }

  TEST_CASE("on one node copse opens no socket and takes under 8 MiB a rank") {
    const Outcome without = shell("$MPIEXEC -n 2 footprint");
    const Outcome with = shell("$MPIEXEC -n 2 copse run footprint");
    CHECK(figure(with, "sockets") == figure(without, "sockets"));
    CHECK(figure(with, "libfabric") == figure(without, "libfabric"));
    CHECK(figure(with, "resident_kib") - figure(without, "resident_kib") < 8192);
  }
}

TEST_SUITE("strangers") {
  TEST_CASE("under an MPI without a back end the program runs as before") {
    const Outcome outcome = shell("copse run one_sum_on_other_mpi");
    CHECK(outcome.status == 0);
    CHECK(outcome.out == "sum 1\n");
    CHECK(outcome.err ==
          "copse: no back end for this MPI (Other MPI 1.0), so the program runs without copse\n");
  }

  TEST_CASE("so does one that privately loads a serial stand-in for MPI") {
    CHECK(shell("copse run load_late $ONE_SUM_ON_STUB").out == "sum 1\n");
  }
}

}  // namespace copse::test
