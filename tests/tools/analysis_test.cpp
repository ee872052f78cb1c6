// `copse verify`, `copse explain` and plug-ins.
#include "coll/catalogue.hpp"
#include "support/shell.hpp"

namespace copse::test {
namespace {

const std::string example = "COPSE_PLUGINS=$BUILD/examples/libboth_ways.so ";

std::string refusal(const std::string& command) {
  const Outcome outcome = shell(command);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  return outcome.err;
}

}  // namespace

TEST_CASE("verify proves every schedule, and says that `shm` only stands for one") {
  const Outcome outcome = shell("copse verify --ranks 20");
  INFO(outcome.out);
  CHECK(outcome.status == 0);
  CHECK(outcome.out == Has{"allreduce             shm_sliced          ok"});
  CHECK(refusal("copse verify bcast shm") == Has{"not a schedule"});
}

TEST_CASE("a plug-in is listed, verified and explained like our own") {
  CHECK(shell(example + "copse list allgather").out == Has{"both_ways "});
  CHECK(shell(example + "copse verify allgatherv both_ways --ranks 100").out ==
        Has{"1 of 1 proven"});
  CHECK(shell(example + "COPSE_ALLGATHER=both_ways copse explain allgather --ranks 5").out ==
        Has{"* both_ways"});
  CHECK(shell("cd $BUILD/examples; COPSE_PLUGINS=libboth_ways.so copse list").status == 0);
}

TEST_CASE("verify fails on a broken plug-in, with a counterexample") {
  const Outcome outcome =
      shell("COPSE_PLUGINS=$BUILD/tests/libbroken_plugin.so copse verify barrier --ranks 9");
  CHECK(outcome.status == 1);
  CHECK(outcome.out == Has{"rank 0 may leave before rank 1 has come\n    with 3 ranks"});
}

TEST_CASE("what cannot be a plug-in is refused, with the cause") {
  CHECK(refusal("COPSE_PLUGINS=$BUILD/tests/libold_plugin.so copse list") ==
        Has{"built for version 0 of the plug-in interface"});
  CHECK(refusal("COPSE_PLUGINS=libm.so.6 copse list") == Has{"is not a plug-in"});
  CHECK(refusal("COPSE_PLUGINS=absent.so copse list") ==
        Has{"COPSE_PLUGINS=absent.so: cannot load"});
  CHECK(refusal("cd $BUILD/examples; COPSE_PLUGINS=libboth_ways.so,libboth_ways.so copse list") ==
        Has{"already has an algorithm 'both_ways'"});
}

TEST_CASE("explain names the algorithm, its rule, and what was passed over") {
  CHECK(shell("copse explain bcast --ranks 24 --ranks-per-node 1 --bytes 1M").out ==
        Has{"by the default rule `auto`"});
  const Outcome outcome = shell(
      "COPSE_ALLREDUCE=ring,two_tree/segment=4K:1K- copse explain allreduce --ranks 6 "
      "--ranks-per-node 1 --bytes 1M "
      "--ordered");
  CHECK(outcome.out == Has{"pick two_tree/segment=4K, by your rule `two_tree/segment=4K:1K-`"});
  CHECK(outcome.out == Has{"Not ring: the operator is not commutative"});
}

TEST_CASE("explain simulates for the stated link, and says so") {
  // Three rounds of 1 ms and 1,000 bytes at 1 MB/s.
  const Outcome outcome = shell(
      "copse explain bcast --ranks 8 --ranks-per-node 1 --bytes 1000 --latency 1ms --bandwidth "
      "1MB/s | tr -s ' '");
  CHECK(outcome.out ==
        Has{"Simulated, not measured, for a latency of 1 ms and a bandwidth of 8 Mbit/s"});
  CHECK(outcome.out == Has{" binomial 6 ms 3 2.93 KiB -\n"});
}

TEST_CASE("explain fills the nodes of a topology, and times every candidate with its local work") {
  const std::string explain = "copse explain allreduce --topology 'pack:2 l3:4 core:8 pu:2' ";
  CHECK(shell(explain + "--ranks 128").out == Has{"128 ranks, 64 to a node"});
  CHECK(shell(explain + "--ranks 64 --bytes 1M").out == Has{"* shm_grid"});
  // Each rank publishes its vector, and folds the 63 others.
  const std::string flat =
      shell(explain + "--ranks 64 --bytes 16K | grep shm_flat | tr -s ' '").out;
  CHECK(flat == Has{" 106 us 1 - 1 MiB"});
}

TEST_CASE("explain draws trees as text, and rounds as an SVG") {
  CHECK(shell("copse explain bcast --ranks 7 --ranks-per-node 1 --bytes 8K --algorithm "
              "two_tree/segment=4K")
            .out == Has{"segment 1\n0\n`- 3\n"});
  CHECK(shell("copse explain reduce --ranks 4 --ranks-per-node 1 --root 3 --algorithm binomial")
            .out.ends_with("3\n|- 2\n`- 0\n   `- 1\n"));
  const Outcome picture = shell(
      "copse explain allgather --ranks 5 --ranks-per-node 1 --algorithm ring --svg x >/dev/null; "
      "cat x");
  CHECK(picture.out.starts_with("<svg "));
  CHECK(occurrences(picture.out, "<circle") == 5 * 4);
}

TEST_CASE("explain refuses what it cannot do, with the option's name") {
  const std::string bcast = "copse explain bcast --ranks 4 ";
  CHECK(refusal(bcast + "--bytes big") == Has{"--bytes: 'big' is not a size"});
  CHECK(refusal(bcast + "--latency 3") == Has{"--latency: '3' is not a time"});
  CHECK(refusal(bcast + "--algorithm auto") == Has{"name one schedule"});
  CHECK(refusal("copse explain alltoall --ranks 32768 --ranks-per-node 1024 --bytes 1T") ==
        Has{"--bytes: give from 1 to 8G"});
  CHECK(refusal(bcast + "--root 4") == Has{"--root: there is no rank 4"});
  CHECK(refusal(bcast + "--algorithm ring") == Has{"--algorithm: no such algorithm"});
  CHECK(refusal("COPSE_BCAST=mpi " + bcast + "--svg x") == Has{"mpi is not a schedule"});
  CHECK(refusal(bcast + "--ranks-per-node 2 --algorithm shm_tree") ==
        Has{"needs all ranks in one node"});
  CHECK(refusal(bcast + "--topology absent.xml") ==
        Has{"--topology: hwloc cannot read 'absent.xml'"});
  CHECK(refusal(bcast + "--topology 'core:2 pu:1' --ranks-per-node 4") ==
        Has{"topology has 2 cores"});
  CHECK(refusal("copse explain bcast --ranks 500 --tree") == Has{"at most 128 ranks"});
}

TEST_CASE("the page of algorithms has every one") {
  const std::string page =
      read_file(std::filesystem::path(__FILE__).parent_path() / "../../docs/algorithms.md");
  const coll::Catalogue catalogue;
  for (const OpTraits& op : all_ops) {
    CHECK(page == Has{std::string(op.name)});
    for (const Algorithm& algorithm : catalogue.of(op.op))
      CHECK(page == Has{fmt::format("`{}`", algorithm.name)});
  }
}

}  // namespace copse::test
