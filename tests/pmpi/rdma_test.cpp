// Jobs in which one rank sees an RDMA device. scripts/verbs has those with a real one.
#include "pmpi/cluster.hpp"

namespace copse::test {
namespace {

// Runs `program` on two nodes of two ranks. The last rank has a /sys/class of its own.
Outcome with_rdma_on_one_rank(const std::string& settings, const std::string& program,
                              const Folder& folder) {
  folder.write("with_device",
               R"(mkdir -p class/cxi/cxi0 && mount --bind class /sys/class && exec "$@")");
  return shell(fmt::format("{0} COPSE_RANKS_PER_NODE=2 {1} $MPIEXEC -n 3 copse {2} : "
                           "-n 1 unshare --mount sh with_device copse {2}",
                           with_yield, settings, program),
               folder);
}

nlohmann::json network_in(const Folder& folder) {
  return nlohmann::json::parse(read_file(folder.path("run.json"))).at("network");
}

}  // namespace

TEST_SUITE("cluster") {
  TEST_CASE("with an RDMA device, the MPI is the transport and libfabric stays closed") {
    if (!can_make_hosts()) return;
    const Folder folder;
    const Outcome job = with_rdma_on_one_rank("COPSE_PROFILE=run.json",
                                              "run mpi_cases -tc='twins from every*'", folder);
    INFO(job.out, job.err);
    REQUIRE(job.status == 0);
    CHECK(network_in(folder).at("transport") == "mpi");
    const Calls calls = read_calls(folder.path("run.json"));
    CHECK_FALSE(calls.empty());
    CHECK(left_to_mpi(calls).empty());

    for (const char* settings : {"", "COPSE_DEFAULT=mpi COPSE_PROFILE=1"})
      CHECK(with_rdma_on_one_rank(settings, "run footprint", folder).out == Has{"libfabric 0"});
  }

  TEST_CASE("libfabric is used where it is asked for, and the profile names it") {
    if (!can_make_hosts()) return;
    const Folder folder;
    const Outcome job = with_rdma_on_one_rank("COPSE_PROFILE=run.json COPSE_OFI_PROVIDER=tcp",
                                              "run one_sum", folder);
    INFO(job.out, job.err);
    REQUIRE(job.status == 0);
    CHECK(network_in(folder).at("transport") == "ofi");
    CHECK(network_in(folder).value("provider", "") == Has{"tcp"});
    CHECK(network_in(folder).at("interface") == "lo");
    CHECK(shell("copse report run.json", folder).out == Has{"tcp"});
  }
}

}  // namespace copse::test
