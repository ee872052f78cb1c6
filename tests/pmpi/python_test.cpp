// mpi4py loads its MPI late, and calls whichever functions it finds.
#include "pmpi/launch.hpp"

namespace copse::test {

TEST_CASE("mpi4py runs on copse, on the MPI through copse, and with copse off" *
          doctest::test_suite("python")) {
  for (const std::string settings : {"", "COPSE_DEFAULT=mpi", "COPSE_DISABLE=1"}) {
    const Folder folder;
    const Outcome outcome =
        shell(with_yield + settings +
                  " COPSE_PROFILE=run.json $MPIEXEC -n 3 copse run "
                  "$BUILD/mpis/$MPI/bin/python -m mpi4py $APPLICATIONS/collectives.py",
              folder);
    INFO(settings, "\n", outcome.out, outcome.err);
    REQUIRE(outcome.status == 0);
    if (!settings.empty()) continue;
    Calls calls = read_calls(folder.path("run.json"));
    for (const char* row : {"allreduce shm_flat", "iallgatherv shm_flat", "allreduce_init shm_flat",
                            "neighbor_alltoallv direct"}) {
      CHECK(calls[row] > 0);
    }
    for (const auto& [row, count] : calls) CHECK_FALSE(row == Has{" mpi"});
    const std::string stacks = shell("copse report run.json --csv --table stacks", folder).out;
    CHECK(stacks == Has{"\nbcast,,buffers,"});
    CHECK(stacks == Has{"/collectives.py,29,"});
    CHECK(stacks == Has{"<module> (collectives.py:"});
  }
}

TEST_CASE("mpi4py finds no function that its MPI lacks, and its memory stays flat" *
          doctest::test_suite("python")) {
  const std::string program = " $BUILD/mpis/$MPI/bin/python $APPLICATIONS/missing_functions.py";
  const std::string stock = shell("$MPIEXEC -n 1" + program).out;
  CHECK(stock == Has{"memory: flat"});
  for (const char* settings : {"", "COPSE_DEFAULT=mpi", "COPSE_DISABLE=1"})
    CHECK(shell(fmt::format("{} $MPIEXEC -n 1 copse run {}", settings, program)).out == stock);
}

}  // namespace copse::test
