// Jobs whose ranks die, whose links fail, and whose machines withhold something.
#include "pmpi/cluster.hpp"

namespace copse::test {
namespace {

// Runs `survivor` on two machines of two ranks, and a script once it has started. In that, `drop`
// takes a condition of nftables for the packets that the second machine is to lose.
Outcome survive(const Cluster& cluster, const std::string& settings, int seconds,
                const std::string& script) {
  return shell(fmt::format(R"(
    firewall() {{ {0} exec 2 nft "$@"; }}
    drop() {{
      firewall add table ip faults
      for hook in input output; do
        firewall add chain ip faults $hook "{{ type filter hook $hook priority 0; }}"
        firewall add rule ip faults $hook "$@" counter drop
      done
    }}
    mend() {{ firewall list ruleset; firewall delete table ip faults; }}
    {1} UCX_TLS=self,sm,tcp {2} {0} run 2 2 copse run survivor {3} &
    until [ -e started ]; do sleep 0.1; done
    {4}
    wait $!)",
                           cluster.prefix(), with_yield, settings, seconds, script),
               cluster.folder());
}

bool can_drop_packets() {
  if (!can_make_hosts()) return false;
  const bool can = shell("unshare --net nft add table ip trial").status == 0;
  if (!can) skip("nftables does not work here");
  return can;
}

const std::array<std::string, 4> containers{"unshare --map-root-user", "unshare --pid --fork",
                                            "unshare --pid --fork --mount-proc",
                                            "unshare --map-root-user --pid --fork --mount-proc"};

void check_falls_back(const Outcome& job, const std::string& cause) {
  INFO(job.out, job.err);
  CHECK(job.status == 0);
  CHECK(job.out == "sum 2\nsum 2\n");
  CHECK(job.err == Has{cause});
  CHECK(job.err == Has{"The MPI runs all collectives"});
  CHECK(occurrences(job.err, "copse:") == 1);
}

}  // namespace

TEST_SUITE("faults") {
  TEST_CASE("a killed rank is named through the others' error handler") {
    // If Hydra saw the death, it would end the job before anyone could say why.
    const Outcome job = shell(
        with_yield +
        "$MPIEXEC -disable-auto-cleanup -n 4 sh -c 'trap : USR1; copse run survivor 0.4 2; true'");
    CHECK(occurrences(job.out, "got an error") == 3);
    CHECK(occurrences(job.err, "copse: rank 2 on ") >= 3);
  }

  TEST_CASE("ranks in containers of their own share memory") {
    if (!can_make_hosts()) return;
    for (const std::string& container : containers) {
      const Folder folder;
      const Outcome job =
          shell(fmt::format("UCX_TLS=self,tcp UCX_NET_DEVICES=lo COPSE_PROFILE=run.json {}$MPIEXEC "
                            "-n 1 copse run one_sum : -n 2 {} copse run one_sum",
                            with_yield, container),
                folder);
      INFO(container, "\n", job.out, job.err);
      CHECK(job.out == "sum 3\nsum 3\nsum 3\n");
      CHECK(occurrences(job.err, "copse:") == 1);
      CHECK(read_calls(folder.path("run.json")) == Calls{{"allreduce shm_flat", 3}});
    }
  }

  TEST_CASE("long calls are right among containers whose ranks have equal PIDs and addresses") {
    if (!can_make_hosts()) return;
    const Outcome job =
        shell(fmt::format("UCX_TLS=self,tcp UCX_NET_DEVICES=lo COPSE_SCATTER=shm_pull,auto "
                          "{}$MPIEXEC -n 3 {} setarch -R copse run random_mpi 1 3",
                          with_yield, containers.back()));
    INFO(job.out, job.err);
    CHECK(job.status == 0);
    CHECK(job.err.empty());
  }

  TEST_CASE(
      "ranks that cannot reach each other's memory leave the job to the MPI, with one warning") {
    if (!can_make_hosts()) return;
    check_falls_back(
        shell("UCX_TLS=self,tcp UCX_NET_DEVICES=lo $MPIEXEC -n 2 unshare --user copse run one_sum"),
        "this user namespace maps none");
  }

  TEST_CASE("so does a rank whose libfabric is missing, or has no provider") {
    for (const auto& [setting, cause] :
         {std::pair("LD_LIBRARY_PATH=.", "cannot load libfabric"),
          std::pair("FI_PROVIDER=absent", "no libfabric provider")}) {
      check_falls_back(
          shell(fmt::format("touch libfabric.so.1; COPSE_TRANSPORT=ofi $MPIEXEC -n 1 copse run "
                            "one_sum : -n 1 env {} copse run one_sum",
                            setting)),
          cause);
    }
  }

  TEST_CASE("a decoy interface is passed over, or else costs one warning") {
    if (!can_make_hosts()) return;
    const Cluster cluster(2);
    const auto add_bridge = [&](int host, const std::string& name, const std::string& address) {
      const std::string script = fmt::format(
          "ip link add {0} up type veth peer name {0}end && ip link set {0}end up && "
          "ip address add {1} dev {0}",
          name, address);
      REQUIRE(cluster.command(fmt::format("exec {} sh -c '{}'", host, script)).status == 0);
    };
    const auto run = [&](const std::string& settings) {
      return cluster.command(
          "run 2 1 copse run one_sum",
          "UCX_TLS=self,tcp UCX_NET_DEVICES=eth0 COPSE_CONNECT_SECONDS=2 " + settings);
    };
    for (const int host : {1, 2}) {
      add_bridge(host, "docker0", "172.17.0.1/16");
      add_bridge(host, "decoy", fmt::format("10.9.0.{}/24", host));
    }
    const Outcome job = run("");
    CHECK(job.status == 0);
    CHECK(job.out == "sum 2\nsum 2\n");
    CHECK(occurrences(job.err, "copse:") <= 1);
    CHECK(run("COPSE_OFI_INTERFACE=eth0").err.empty());
    check_falls_back(run("COPSE_OFI_INTERFACE=decoy"), "did not answer over");
  }

  TEST_CASE("two jobs at once need no room in /dev/shm, and a killed one leaves nothing behind") {
    if (!can_make_hosts()) return;
    const Folder folder;
    folder.write("jobs", R"(
      mount -t tmpfs -o size=4k none /dev/shm
      mkdir tmp && export TMPDIR=$PWD/tmp
      heat="copse launch -n 4 $BUILD/examples/heat"
      for seconds in 0.002 0.005 0.01 0.02 0.05 0.1; do
        timeout -s KILL $seconds $heat >/dev/null
        echo $? >>statuses
      done
      $heat >first & $heat >second && wait $! && cmp first second && find /dev/shm tmp -mindepth 1)");
    const Outcome outcome = shell("unshare --mount sh jobs", folder);
    CHECK(outcome.status == 0);
    CHECK(outcome.out.empty());
    CHECK(read_file(folder.path("statuses")) == Has{"137"});
  }
}

TEST_SUITE("links") {
  TEST_CASE("results stay right while packets are lost, and through a partition of 5 s") {
    if (!can_drop_packets()) return;
    const Cluster cluster(2);
    const Outcome job = survive(
        cluster, "", 14, "drop numgen random mod 100 == 0; sleep 4; mend; drop; sleep 5; mend");
    INFO(job.out, job.err);
    CHECK(job.status == 0);
    CHECK(occurrences(job.out, "is right") == 4);
    CHECK(occurrences(job.out, "counter packets") == 4);
    CHECK(occurrences(job.out, "counter packets 0 ") == 0);
  }

  TEST_CASE("a link that stays cut is an error on both sides, which names the other") {
    if (!can_drop_packets()) return;
    const Cluster cluster(2);
    const Outcome job = survive(cluster, "COPSE_LINK_SECONDS=3 MPIEXEC_FLAGS=-disable-auto-cleanup",
                                60, "drop ip saddr != 10.77.0.254 ip daddr != 10.77.0.254");
    INFO(job.out, job.err);
    CHECK(occurrences(job.out, "got an error") == 4);
    CHECK(job.err == Has{"test1 has not answered for 3 s"});
    CHECK(job.err == Has{"test2 has not answered for 3 s"});
  }
}

}  // namespace copse::test
