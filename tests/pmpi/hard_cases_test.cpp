// Legal programs of the kinds that have broken other collective libraries.
#include <sched.h>

#include "base/text.hpp"
#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

const std::string pairs = "COPSE_RANKS_PER_NODE=2 ";
const std::string network = "COPSE_TRANSPORT=ofi ";

// For this process and what it starts.
void keep_two_cores() {
  cpu_set_t cores;
  REQUIRE(sched_getaffinity(0, sizeof cores, &cores) == 0);
  for (int core = CPU_SETSIZE - 1; CPU_COUNT(&cores) > 2; --core) CPU_CLR(core, &cores);
  REQUIRE(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

}  // namespace

TEST_SUITE("hard cases") {
  TEST_CASE("those that are tried on every algorithm, here on the default ones") {
    launch_ours(5, with_yield + pairs, "ranks spell one message*");
    launch_ours(7, with_yield, "an operator that is not commutative");
    launch_ours(3, with_yield, "columns on one rank*,empty types*,a far displacement");
    launch_ours(4, with_yield + pairs, "an in-place reduce to rank 1");
    launch_ours(6, with_yield, "the same bits*");
  }

  TEST_CASE("junk in large counts that are not significant, whoever runs the call") {
    if (is_on_open_mpi()) return skip("this MPI has no calls with large counts");
    launch_ours(2, "", "large counts that are not*");
    CHECK(launch(2, "COPSE_DEFAULT=mpi ",
                 "large counts that are not*")["gatherv mpi (COPSE_DEFAULT=mpi)"] == 2);
  }

  TEST_CASE("unsigned values compare as unsigned") {
    launch_ours(3, with_yield, "the maximum of unsigned values");
  }

  TEST_CASE("the MPI keeps moving while a rank waits in a collective") {
    for (const std::string& settings : {std::string(), network}) {
      launch_ours(2, settings, "a barrier lets*,a barrier serves*");
    }
  }

  TEST_CASE("an operator, a datatype and a communicator are freed under a call") {
    Calls calls = launch(3, with_yield, "what a call was given*");
    CHECK(calls["iallreduce mpi (a user's operator in a call that does not block)"] == 3);
    CHECK(std::ranges::none_of(calls,
                               [](const auto& row) { return row.first == Has{"ibcast mpi"}; }));
  }

  TEST_CASE("a nonblocking call moves while its rank waits in the MPI") {
    for (const std::string& settings : {std::string(), pairs, network}) {
      launch_ours(3, with_yield + settings, "a call goes on while its rank sits*");
    }
  }

  TEST_CASE("the MPI's requests move in a Wait or Test with copse's") {
    CHECK(launch(2, "", "a collective write to a file*").at("iallreduce shm_flat") == 4);
  }

  TEST_CASE("the worker never runs the program's operator") {
    launch_ours(4, with_yield + "COPSE_PROGRESS=thread COPSE_REDUCE=binomial",
                "a relay that waits*");
  }

  TEST_CASE("requests are cheap, also by the thousand") {
    for (const std::string& settings : {std::string(), network}) {
      launch_ours(2, settings, "requests allocate nothing*");
      launch_ours(2, settings, "16000 short bcasts*");
    }
  }

  TEST_CASE("a call to a late rank holds up no other") {
    for (const std::string& settings :
         {std::string(), std::string("COPSE_BCAST=binomial"), network}) {
      launch_ours(2, settings, "calls on two communicators*");
    }
  }

  TEST_CASE("memory and descriptors stay flat as communicators come and go") {
    launch_ours(2, "", "communicators by the thousand");
  }

  TEST_CASE("threads on their own communicators") {
    for (const std::string& settings : {with_yield, with_yield + network}) {
      launch_ours(2, settings, "four threads*");
    }
  }

  TEST_CASE("libfabric leaves the signal handlers alone") {
    const Outcome without = shell("$MPIEXEC -n 2 footprint");
    const Outcome with = shell(network + "$MPIEXEC -n 2 copse run footprint");
    const auto handlers = [](const Outcome& run) {
      return run.out.substr(0, run.out.find("sockets"));
    };
    CHECK(with.out == Has{"libfabric 1"});
    CHECK(handlers(with) == Has{"signal 31"});
    CHECK(handlers(with) == handlers(without));
  }

  TEST_CASE("eight ranks on two cores") {
    keep_two_cores();
    launch_ours(8, "", "ranks that share a core give*");
    launch_ours(3, with_yield, "ranks that share a core sleep*");
  }
}

// Hard cases that take much memory, and many seconds.
TEST_SUITE("memory") {
  TEST_CASE("a bcast of over 2 GiB") { launch_ours(2, "", "a bcast of more bytes*"); }

  TEST_CASE("memory stays bounded while a rank is late") {
    for (const std::string& settings :
         {std::string(), std::string("COPSE_BCAST=binomial"), network}) {
      launch_ours(2, settings, "a million bcasts*");
    }
  }
}

}  // namespace copse::test
