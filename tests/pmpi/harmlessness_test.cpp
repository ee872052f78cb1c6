// Programs that run on their MPI must run under copse, also where they take liberties.
#include "base/text.hpp"
#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

const std::string one_node = with_yield;
const std::string nodes_of_one = with_yield + "COPSE_RANKS_PER_NODE=1 ";
const std::string nodes_of_two = with_yield + "COPSE_RANKS_PER_NODE=2 ";

}  // namespace

TEST_SUITE("hard cases") {
  TEST_CASE("a communicator has its identity from birth") {
    for (const std::string& nodes : {one_node, nodes_of_two})
      launch_ours(4, nodes, "each half sums*,twins from every*");
    launch_ours(2, "", "a ring of two*");
    CHECK(launch(2, "", "a communicator that copse has not*") ==
          Calls{{"allreduce mpi (the communicator was made through PMPI)", 2},
                {"allreduce shm_flat", 2}});
  }

  TEST_CASE("a distributed graph can be made however many calls its parent has had") {
    launch_ours(6, one_node, "many distributed graphs*");
  }

  TEST_CASE("the program's operator sees whole vectors") {
    for (const std::string& nodes : {one_node, nodes_of_two})
      launch_ours(4, nodes, "an operator sums all*");
    launch_ours(3,
                nodes_of_two + "COPSE_ALLREDUCE=ring COPSE_REDUCE=pipeline COPSE_SCAN=pipeline " +
                    "COPSE_REDUCE_SCATTER=ring",
                "an operator sums all*");
  }

  TEST_CASE("one address for both buffers gives the MPI's error, or the right result") {
    for (const std::string& nodes : {one_node, nodes_of_one})
      launch(2, nodes, "an alltoallv has one address*");
  }

  TEST_CASE("a rank without copse gets no data of copse's, and the job stops with a message") {
    const std::string program = "mpi_cases -tc='a first call* which prints*'";
    const Outcome outcome = shell(
        fmt::format("COPSE_CONNECT_SECONDS=1 $MPIEXEC -n 1 copse run {0} : -n 1 {0}", program));
    CHECK(outcome.status != 0);
    CHECK(outcome.err == Has{"probably run without copse"});
    CHECK_FALSE(outcome.out == Has{"the sum is"});
    launch_ours(2, "", "a first call* which prints*");
  }

  TEST_CASE("a persistent call may start in a delete callback of the world") {
    if (is_on_open_mpi()) return skip("Open MPI allows no call there");
    if (!is_on_mpi4()) return skip("this MPI has no persistent collectives");
    launch_ours(2, "", "a persistent call starts in a delete*");
  }

  // Left to itself, Debian's MPICH hangs in some of these jobs.
  TEST_CASE("a job whose MPI uses TCP on one machine ends") {
    if (!is_on("mpich")) return skip("this is about Debian's MPICH");
    for (int job = 0; job < 8; ++job) {
      const std::string profile = job % 4 < 2 ? "0" : "1";
      REQUIRE(shell(fmt::format("{} UCX_TLS=self,tcp UCX_NET_DEVICES=lo COPSE_PROFILE={} "
                                "$MPIEXEC -n {} copse run one_sum",
                                with_yield, profile, 3 + job % 2))
                  .status == 0);
    }
  }

  TEST_CASE("all ranks learn of a mistake that one has found") {
    for (const std::string& nodes : {one_node, nodes_of_two}) {
      for (const char* mistake : {"*one int of a short*", "*one int of a long*",
                                  "*has no room for its*", "*gathers in place"})
        launch(3, nodes, mistake);
    }
    launch(3, nodes_of_two, "a late rank gets an error*");
    launch(3, one_node, "a disagreement in shared*");
  }

  TEST_CASE("receives may have spare room") {
    for (const int ranks : {2, 5})
      launch_ours(ranks, one_node, "receives have more room*,receives of an alltoall*");
    launch_ours(5, nodes_of_two, "receives have more room*,receives of an alltoall*");
  }

  TEST_CASE("short sends need no receiver") {
    const std::string cases = "on a new split*,a receiver waits for*,a rank sends in many*";
    for (const std::string& nodes : {one_node, nodes_of_two}) launch_ours(3, nodes, cases);
    launch_ours(5, nodes_of_two, "on a new split*");
    for (const std::string& nodes : {one_node, nodes_of_one})
      launch_ours(2, nodes, "a rank sends in a thousand*");
  }

  TEST_CASE("nor do those that go one way, and empty blocks need nobody") {
    for (const std::string& nodes : {one_node, nodes_of_two})
      launch_ours(3, nodes, "ranks in a chain*,an empty block*");
  }

  TEST_CASE("where the MPI takes an uncommitted type, copse does") {
    if (!is_on_open_mpi()) return skip("this MPI takes none");
    launch_ours(3, one_node, "*has not been committed");
  }

  TEST_CASE("the MPI gets its turns by time") { launch_ours(2, "", "a long message moves*"); }

  TEST_CASE("calls in place take no more memory than under the MPI") {
    for (const std::string& nodes : {one_node, nodes_of_two}) {
      launch_ours(4, nodes, "*take one block more,*long blocks of many*");
      launch_ours(5, nodes, "*long blocks of many*");
    }
  }

  TEST_CASE("a sandbox does not kill the job") { launch_ours(5, one_node, "*in a sandbox*"); }
}

}  // namespace copse::test
