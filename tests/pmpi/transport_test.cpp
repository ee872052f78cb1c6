// What is particular to the MPI's transport. launch() runs every job of several nodes on it too.
#include "pmpi/patient.hpp"

namespace copse::test {
namespace {

const std::string without_threads = with_yield + over_mpi + "THREAD_LEVEL=single ";

}  // namespace

TEST_SUITE("transport") {
  TEST_CASE("libfabric is never loaded, and the profile names the transport") {
    const Folder folder;
    const Outcome job =
        shell(over_mpi +
                  "COPSE_RANKS_PER_NODE=1 COPSE_PROFILE=run.json $MPIEXEC -n 2 copse run footprint",
              folder);
    const auto libfabric = [](const Outcome& run) {
      return run.out.substr(run.out.find("libfabric"), 11);
    };
    CHECK(libfabric(job) == libfabric(shell("$MPIEXEC -n 2 footprint")));
    CHECK(read_json(folder.path("run.json")).at("network").at("transport") == "mpi");
    CHECK(left_to_mpi(read_calls(folder.path("run.json"))).empty());
  }

  TEST_CASE("its messages never match the program's") {
    CHECK(left_to_mpi(launch_twice(3, with_yield + over_mpi + "COPSE_RANKS_PER_NODE=1",
                                   "a receive with wildcards*"))
              .empty());
  }

  TEST_CASE("a slow receiver keeps only a few of a fast sender's messages") {
    launch_twice(2, over_mpi + "COPSE_RANKS_PER_NODE=1 THREAD_LEVEL=single",
                 "bcasts to a rank that computes*");
  }

  TEST_CASE("a tag is not used again while its message waits for a receive") {
    launch_twice(2, over_mpi + "COPSE_RANKS_PER_NODE=1", "bcasts that are received late*");
  }

  TEST_CASE("without MPI_THREAD_MULTIPLE, blocking calls still need no receiver") {
    const std::string nodes = without_threads + "COPSE_RANKS_PER_NODE=2";
    const Calls passed_on =
        left_to_mpi(launch_twice(3, nodes,
                                 "on a new split*,a receiver waits for*,a rank sends in "
                                 "many*,ranks in a chain*,an empty block*"));
    for (const auto& [row, calls] : passed_on) CHECK(row.starts_with("ibcast"));
    CHECK(left_to_mpi(launch_twice(16, nodes, "an in-place reduce to rank 1")).empty());
  }

  TEST_CASE("without it, the MPI runs the requests that span nodes") {
    CHECK(launch_twice(3, without_threads + "COPSE_RANKS_PER_NODE=2",
                       "a call goes on while its rank sits*") ==
          Calls{{"iallreduce mpi (between nodes it needs MPI_THREAD_MULTIPLE)", 3}});
  }

  TEST_CASE("without it, the check and stall reports still stop a job that is wrong") {
    const std::string nodes = without_threads + "COPSE_RANKS_PER_NODE=2 ";
    CHECK(examine("other-root", nodes + "COPSE_CHECK=1").err == Has{"rank 3: bcast with root 1"});
    const Outcome stuck =
        examine("skips-and-ends", nodes + "COPSE_STALL_SECONDS=1 COPSE_STALL_ABORT=1");
    CHECK(stuck.err == Has{"has been in barrier on world"});
    CHECK(stuck.status != 124);  // the time limit's
  }
}

}  // namespace copse::test
