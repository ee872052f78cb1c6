#include "pmpi/launch.hpp"

namespace copse::test {

TEST_SUITE("tune") {
  TEST_CASE("tuning writes rules that a job can use, whatever rules are set") {
    const Folder folder;
    const Outcome tuned =
        shell("COPSE_DEFAULT=mpi $MPIEXEC -n 2 copse tune --seconds 4 --max-bytes 64", folder);
    INFO(tuned.out, tuned.err);
    REQUIRE(tuned.status == 0);
    CHECK(tuned.err == Has{std::string(60, '#')});
    CHECK(tuned.err == Has{"export COPSE_CONFIG=" + folder.path("copse.conf")});
    const std::string config = read_file(folder.path("copse.conf"));
    CHECK(config == Has{"for 2 ranks on 1 node."});
    CHECK(config == Has{"# barrier"});
    CHECK(shell("COPSE_CONFIG=copse.conf $MPIEXEC -n 2 copse run one_sum", folder).status == 0);
    CHECK(shell("$MPIEXEC -n 2 copse tune barrier --seconds 1", folder).status == 0);
    CHECK_FALSE(read_file(folder.path("copse.conf")) == Has{"# bcast"});
  }

  TEST_CASE("tuning from a profile times its calls, and the link between nodes") {
    const Folder folder;
    const std::string job = fmt::format("{}COPSE_RANKS_PER_NODE=2 $MPIEXEC -n 3 ", with_yield);
    REQUIRE(shell("COPSE_PROFILE=run.json " + job + "copse run every_call", folder).status == 0);
    for (const OpTraits& op : all_ops) {
      if (has_equal_blocks(op.op) || is_among_neighbors(op.op)) continue;
      const Outcome tuned =
          shell(fmt::format("{}copse tune {} --from run.json --seconds 20", job, op.name), folder);
      INFO(tuned.out, tuned.err);
      REQUIRE(tuned.status == 0);
      const std::string config = read_file(folder.path("copse.conf"));
      CHECK(config == Has{fmt::format("# {} on 3 ranks", op.name)});
      CHECK(config == Has{"COPSE_LATENCY="});
    }
    CHECK(shell("COPSE_CONFIG=copse.conf " + job + "copse run one_sum", folder).status == 0);
    CHECK(shell("$MPIEXEC -n 2 copse tune --from run.json", folder).err ==
          Has{"the profile is of 3 ranks, and this job has 2"});
  }

  TEST_CASE("tuning refuses at once what it cannot do, and replaces no file of the user's") {
    const Folder folder;
    folder.write("copse.conf", "COPSE_BCAST=two_tree\n");
    for (const auto& [command, complaint] : std::map<std::string, std::string>{
             {"$MPIEXEC -n 2 copse tune", "copse.conf exists, and is not from `copse tune`"},
             {"$MPIEXEC -n 2 copse tune -o absent/file", "No such file"},
             {"$MPIEXEC -n 1 copse tune", "tuning needs several ranks"},
             {"copse tune --mpi libabsent.so", "libabsent.so: cannot open"},
             {"copse tune alltoallv", "alltoallv cannot be tuned without a profile"},
             {"$MPIEXEC -n 2 copse tune --from absent.json", "absent.json"},
             {"copse tune bcats", "Did you mean bcast?"},
             {"copse tune --max-bytes 4", "--max-bytes must be at least 16"}}) {
      const Outcome outcome = shell(command, folder);
      INFO(command, "\n", outcome.err);
      CHECK(outcome.status != 0);
      CHECK(occurrences(outcome.err, complaint) == 1);
    }
    CHECK(read_file(folder.path("copse.conf")) == "COPSE_BCAST=two_tree\n");
  }
}

}  // namespace copse::test
