// Jobs on several emulated machines.
#include "pmpi/cluster.hpp"

#include "pmpi/patient.hpp"

namespace copse::test {

TEST_CASE("three machines of two ranks" * doctest::test_suite("cluster")) {
  if (!can_make_hosts()) return;
  const Cluster cluster(3);
  const std::string settings = with_yield + "UCX_TLS=self,sm,tcp COPSE_PROFILE=run.json";
  const Outcome job = cluster.command("run 3 2 copse run mpi_cases -tc='ranks spell*'", settings);
  INFO(job.out, job.err);
  REQUIRE(job.status == 0);
  for (const auto& [row, calls] : read_calls(cluster.folder().path("run.json"))) {
    CHECK_FALSE(row == Has{" mpi"});
  }
  // Left to itself, Debian's MPICH often hangs at the end of such a job.
  for (int i = 0; i < 3; ++i)
    CHECK(cluster.command("run 3 2 copse run one_sum", settings).status == 0);
  // In the longest allgather alone, each host's two blocks must leave it.
  CHECK(cluster.fewest_bytes_sent() > 2 * 300'007 * 4);
}

TEST_CASE("late and missing ranks are found across machines" * doctest::test_suite("cluster")) {
  if (!can_make_hosts()) return;
  const Cluster cluster(2);
  const std::string settings = with_yield + "UCX_TLS=self,sm,tcp ";
  check_late_rank_is_named(
      cluster.command("run 2 2 copse run patient late", settings + "COPSE_PROFILE=run.json"),
      cluster.folder());
  const Outcome traced =
      cluster.command("run 2 2 copse run patient late-in-real-time", settings + "COPSE_TRACE=./t");
  REQUIRE_MESSAGE(traced.status == 0, traced.err);
  check_trace_of_late_rank(cluster.folder().path("t"), 500);
  const Outcome stuck = cluster.command("run 2 2 copse run patient skips-and-sleeps",
                                        settings + "COPSE_STALL_SECONDS=1 COPSE_STALL_ABORT=1");
  CHECK(stuck.err == Has{"not arrived: rank 2 on "});
  CHECK(occurrences(stuck.err, "stall:") == 1);
}

}  // namespace copse::test
