// Programs in Fortran, through each of its bindings.
#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

// Runs a job without a profile, and then with the one that it returns.
Calls run_fortran(const std::string& job, const Folder& folder = Folder()) {
  for (const char* const profile : {"", "COPSE_PROFILE=run.json "}) {
    const Outcome outcome = shell(profile + job, folder);
    INFO(job, "\n", outcome.out, outcome.err);
    REQUIRE(outcome.status == 0);
  }
  return read_calls(folder.path("run.json"));
}

}  // namespace

TEST_SUITE("fortran") {
  TEST_CASE("blocking, nonblocking and persistent calls, and their lines") {
    if (is_on("mpich3")) return skip("this MPI has no persistent collectives");
    const Calls all{{"allreduce shm_flat", 4},       {"barrier shm_flat", 2},
                    {"iallreduce shm_flat", 2},      {"ibarrier shm_flat", 2},
                    {"allreduce_init shm_flat", 10}, {"barrier_init shm_flat", 2}};
    for (const std::string_view binding : fortran_bindings()) {
      const Folder folder;
      CHECK(run_fortran(fmt::format("$MPIEXEC -n 2 copse run sums_{}", binding), folder) == all);
      const auto profile = nlohmann::json::parse(read_file(folder.path("run.json")));
      for (const auto& site : profile["sites"]) CHECK(site.value("file", "") == Has{"/sums.F90"});
      for (const auto& block : profile["blocks"]) CHECK(block["communicator"] == "everyone");
    }
  }

  TEST_CASE("messages and I/O are timed, at their lines") {
    for (const std::string_view binding : fortran_bindings()) {
      const Folder folder;
      run_fortran(fmt::format("$MPIEXEC -n 2 copse run messages_{}", binding), folder);
      std::map<std::string, long> bytes;
      const auto profile = nlohmann::json::parse(read_file(folder.path("run.json")));
      for (const auto& row : profile["stacks"]) {
        if (row.contains("class") && row.value("file", "") == Has{"/messages.F90"})
          bytes[row["op"]] += row["bytes"].get<long>();
      }
      INFO(binding);
      CHECK_FALSE(profile.contains("unseen"));
      CHECK(bytes == decltype(bytes){{"irecv", 0},
                                     {"send", 24},
                                     {"wait", 0},
                                     {"file_open", 0},
                                     {"file_write_at", 24},
                                     {"file_close", 0}});
    }
  }

  TEST_CASE("every collective, in place, from MPI_BOTTOM and with an operator of Fortran's") {
    for (const std::string_view binding : fortran_bindings()) {
      for (const std::string nodes : {"", "COPSE_RANKS_PER_NODE=2 "}) {
        const Calls calls = run_fortran(
            fmt::format("{}{}$MPIEXEC -n 3 copse run collectives_{}", with_yield, nodes, binding));
        long count = 0;
        for (const auto& row : calls) count += row.second;
        CHECK(count == 3 * 23);
        CHECK(left_to_mpi(calls).empty());
      }
    }
  }

  TEST_CASE("requests for calls with arrays of counts") {
    if (is_on("mpich3")) return skip("this MPI has no persistent collectives");
    for (const std::string_view binding : fortran_bindings()) {
      const Calls calls = run_fortran(fmt::format("$MPIEXEC -n 2 copse run arrays_{}", binding));
      CHECK(calls.size() >= 10);
      CHECK(left_to_mpi(calls).empty());
    }
  }

  TEST_CASE("ranks mix C and Fortran, whose library is loaded late and privately") {
    if (is_on("mpich3"))
      return skip("this MPI then fails to recognise MPI_IN_PLACE, even without copse");
    for (const std::string_view binding : fortran_bindings()) {
      for (const char* const program : {"two_languages", "two_languages_pg"}) {
        CHECK(run_fortran(fmt::format("$MPIEXEC -n 2 copse run {} $PROGRAMS/libhalf_{}.so", program,
                                      binding)) ==
              Calls{{"allreduce shm_flat", 2}, {"iallreduce shm_flat", 4}});
      }
    }
  }

  TEST_CASE("a tool behind copse may start the MPI through Fortran") {
    if (!is_on_open_mpi()) return skip("this MPI's pmpi_init_ itself calls MPI_Init");
    const Outcome outcome =
        shell("$MPIEXEC -n 2 env LD_PRELOAD=$FORTRAN_TOOL copse run children_mpi");
    CHECK(outcome.status == 0);
    CHECK(outcome.err == Has{"libfortran_tool.so hides copse's mpi_init_"});
  }

  TEST_CASE("a request's error is in its status") {
    if (is_on_open_mpi()) return skip("Open MPI's bindings return no status after an error");
    for (const std::string_view binding : fortran_bindings())
      CHECK_FALSE(run_fortran(fmt::format("$MPIEXEC -n 2 copse run mistake_{}", binding)).empty());
  }

  TEST_CASE("a communicator has its identity from birth") {
    for (const std::string_view binding : fortran_bindings()) {
      CHECK(run_fortran(fmt::format("$MPIEXEC -n 2 copse run children_{}", binding)) ==
            Calls{{"iallreduce shm_flat", 26}});
    }
  }
}

}  // namespace copse::test
