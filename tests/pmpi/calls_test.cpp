#include "copse/profile.hpp"
#include "pmpi/launch.hpp"

namespace copse::test {

TEST_SUITE("calls") {
  TEST_CASE("datatypes, operators and communicators") {
    for (const char* settings : {"", "COPSE_RANKS_PER_NODE=2"}) {
      launch_ours(
          3, with_yield + settings,
          "every datatype*,every distributed*,every built-in*,every kind*,a reduce that is*,"
          "a datatype's*,absolute*,in place? with*,nothing to move*,Fortran's types*,twins do*,"
          "collectives leave*");
    }
  }

  TEST_CASE("uneven blocks, and operators that strain the rules") {
    for (const char* settings : {"", "COPSE_RANKS_PER_NODE=2"}) {
      launch_ours(4, with_yield + settings,
                  "uneven blocks in any*,alltoallw*,an operator that spoils its*,"
                  "an operator that spoils long*,an operator at an absolute*");
    }
  }

  TEST_CASE("MPI_Alloc_mem is copse's, unless a setting says otherwise or a tool would free it") {
    launch_ours(2, "", "memory from MPI_Alloc_mem*");
    launch_ours(2, "EXPECT_MPIS_MEMORY=1 COPSE_SINGLE_COPY=0", "memory from MPI_Alloc_mem*");
    const Outcome job = shell(
        "EXPECT_MPIS_MEMORY=1 EXPECTED_CASES=1 $MPIEXEC -n 2 env "
        "LD_PRELOAD=$PROGRAMS/libsend_tool.so:$BUILD/lib/libcopse-preload.so "
        "mpi_cases -tc='memory from MPI_Alloc_mem*'");
    INFO(job.out, job.err);
    CHECK(job.status == 0);
  }

  TEST_CASE("a communicator's last moments, and Fortran's barrier") {
    launch_ours(2, "", "a delete callback*,a duplicate's delete*,a first call while*");
    if (!is_on_open_mpi() && !is_on_standard_abi() && is_on_mpi4())
      launch_ours(2, "", "a barrier through mpi_f08*");
  }

  TEST_CASE("requests, and the profile's names for their calls") {
    for (const char* settings : {"", "COPSE_TRANSPORT=ofi"}) {
      launch_ours(2, settings,
                  "a late rank rounds*,a request completes*,threads start*,a call goes on while "
                  "its rank makes*");
    }
    CHECK(launch(2, "", "a grid tells*") == Calls{{"neighbor_alltoall direct", 2}});
    launch_ours(2, "", "a nonblocking call before*");
  }

  TEST_CASE("a persistent call stays with copse or with the MPI, whatever the rules") {
    if (!is_on_mpi4()) return skip("this MPI has no persistent collectives");
    launch(2, "", "the MPI's persistent call*");
    const std::string cases = "a persistent call reads*";
    for (const char* settings : {"", "COPSE_ALLTOALL=shm,mpi"})
      CHECK(launch(2, settings, cases) == Calls{{"alltoall_init shm_flat", 6}});
    CHECK(launch(2, "COPSE_ALLTOALL=mpi", cases) ==
          Calls{{"alltoall_init mpi (a rule asks for it)", 6}});
  }

  TEST_CASE("the profile needs no communicator beyond those that copse has") {
    launch_ours(2, "", "all communicators are in use*");
  }

  TEST_CASE("copse serves the program's own finalisers, and the MPI those that run later") {
    CHECK(launch(2, "", "a collective inside MPI_Finalize") ==
          Calls{{"bcast shm_flat", is_on_open_mpi() ? 2 : 4}});
  }

  TEST_CASE("what goes to the MPI is counted with its reason") {
    Calls calls = launch(4, with_yield, "an intercommunicator,an operator that only*");
    CHECK(calls["allreduce mpi (an intercommunicator)"] == 8);
    CHECK(calls["iallreduce mpi (a kernel of the MPI's in a call that does not block)"] == 4);
  }

  TEST_CASE("copse reduces the other types that the MPI does, with the MPI's kernels") {
    for (const char* settings : {"", "COPSE_RANKS_PER_NODE=2"})
      launch_ours(3, with_yield + settings, "types beyond the standard's*");
  }

  TEST_CASE(
      "a call has the same bytes in the profile whoever runs it, and on whichever communicator") {
    const auto bytes_by_op = [](const std::string& communicator) {
      const Folder folder;
      const Outcome outcome =
          shell(fmt::format("{}COPSE_PROFILE=run.json COMMUNICATOR={} $MPIEXEC -n 4 copse run "
                            "mpi_cases -tc='a call of each family'",
                            with_yield, communicator),
                folder);
      REQUIRE(outcome.status == 0);
      std::map<std::string, std::uint64_t> bytes;
      for (const auto& [key, block] : profile::read(folder.path("run.json")).operations) {
        CHECK((key.algorithm == "mpi") == (communicator != "world"));
        bytes[key.op] += block.bytes;
      }
      return bytes;
    };
    const auto served = bytes_by_op("world");
    CHECK(served.size() == 7);
    CHECK(bytes_by_op("unseen") == served);
    for (const auto& [op, bytes] : bytes_by_op("inter")) {
      const bool is_rooted = op == "bcast" || op == "scatter" || op == "gatherv";
      CHECK(bytes == served.at(op) * (is_rooted ? 3 : 4) / 4);  // the root's partner has no part
    }
  }

  TEST_CASE("invalid arguments get the MPI's own error") {
    const int on_mpich = is_on_standard_abi() ? 6 : 7;
    CHECK(launch(2, "", "invalid arguments")["bcast mpi (invalid arguments)"] ==
          (is_on_open_mpi() ? 5 : on_mpich));
    CHECK(shell("$MPIEXEC -n 2 mpi_cases -tc='invalid arguments'").status == 0);
  }

  TEST_CASE("other mistakes reach the error handler too") {
    launch(2, "", "mistakes that the MPI cannot see*");
    launch(2, "", "mistakes with requests");
    launch(2, "", "MPI_Testall reports a mistake*");
    launch(2, "", "mistakes with a datatype*");
  }
}

}  // namespace copse::test
