// copse beside other tools, other jobs and GPUs, and compared with the MPI.
#include "pmpi/launch.hpp"
#include "profile/report.hpp"

namespace copse::test {
namespace {

const std::string profiled_job = "COPSE_PROFILE=run.json $MPIEXEC ";

// Runs one_sum on two ranks, the second with `settings`, and expects one notice at most.
std::pair<std::string, Calls> sum_with(const std::string& settings,
                                       const std::string& common = "") {
  const Folder folder;
  const Outcome outcome =
      shell(fmt::format("{} {} -n 1 copse run one_sum : -n 1 copse run env {} one_sum", common,
                        profiled_job, settings),
            folder);
  CHECK(occurrences(outcome.out, "sum 2\n") == 2);
  const std::string notice = outcome.err.substr(0, outcome.err.rfind("copse: "));  // the profile
  CHECK(occurrences(notice, "\n") <= 1);
  return {notice, read_calls(folder.path("run.json"))};
}

const std::string preload = "$BUILD/lib/libcopse-preload.so";

}  // namespace

TEST_SUITE("company") {
  TEST_CASE("a tool behind copse sees what copse passes on") {
    for (const auto& [rule, seen] : {std::pair{"auto", 0}, {"mpi", 1}}) {
      const Outcome outcome = shell(fmt::format(
          "COPSE_ALLREDUCE={} $MPIEXEC -n 2 env LD_PRELOAD=$PROGRAMS/libtool.so copse run one_sum",
          rule));
      CHECK(occurrences(outcome.out, fmt::format("the tool saw {}\n", seen)) == 2);
      CHECK(occurrences(outcome.out, "sum 2\n") == 2);
      CHECK(outcome.err.empty());
    }
  }

  TEST_CASE("if a tool hides a symbol on one rank, copse says so and stays out of the way") {
    const auto [notice, calls] = sum_with("LD_PRELOAD=$PROGRAMS/libtool.so:" + preload);
    CHECK(notice == Has{"libtool.so hides copse's MPI_Allreduce, so the MPI runs all collectives"});
    CHECK(calls == Calls{{"allreduce mpi (another tool hides some of copse's symbols)", 1}});
  }

  TEST_CASE("its profile then says that it is partial, concludes nothing, and has the bytes") {
    const Folder folder;
    const Outcome outcome = shell(
        fmt::format(
            "{0} -n 1 copse run one_sum : -n 1 env LD_PRELOAD=$PROGRAMS/libtool.so:{1} one_sum"
            " 2>job && copse report run.json && copse report run.json run.json",
            profiled_job, preload),
        folder);
    CHECK(read_file(folder.path("job")) == Has{"copse: partial profile of 2 ranks\n"});
    CHECK(outcome.out == Has{"Some calls are missing, because another tool hides"});
    CHECK(outcome.out == Has{"A partial profile lacks some calls"});
    CHECK(occurrences(outcome.out, "in collectives") + occurrences(outcome.out, "of the run") == 0);
    CHECK(total(profile::read(folder.path("run.json")).operations).bytes == sizeof(int));
  }

  TEST_CASE("copse also stays out of the way if the tool takes MPI_Init") {
    const Outcome outcome = shell(fmt::format(
        "$MPIEXEC -n 2 env LD_PRELOAD=$PROGRAMS/libtool_with_init.so:{} one_sum", preload));
    CHECK(occurrences(outcome.out, "the tool saw 1\n") == 2);
    CHECK(outcome.err == Has{"libtool_with_init.so hides copse's MPI_Init, so the MPI runs"});
    CHECK(occurrences(outcome.err, "\n") == 1);
  }

  TEST_CASE("one GPU-aware rank that sees a GPU sends the job to the MPI") {
    const std::string aware = fmt::format("LD_PRELOAD={}:$MOCK_GPU MOCK_CUDA_AWARE=1 ", preload);
    const auto [notice, calls] = sum_with(aware + "MOCK_DEVICE=/dev/nvidiactl");
    CHECK(notice == Has{"on rank 1 the MPI takes GPU buffers and sees a GPU"});
    CHECK(calls == Calls{{"allreduce mpi (a GPU-aware job)", 2}});
    const std::pair<std::string, Calls> as_usual{"", {{"allreduce shm_flat", 2}}};
    CHECK(sum_with(aware) == as_usual);
    CHECK(sum_with(aware + "MOCK_DEVICE=/dev/nvidiactl", "COPSE_GPU=0") == as_usual);
    const std::string told = "COPSE_GPU=1 LD_LIBRARY_PATH=$EMULATOR";
    CHECK(sum_with(aware + "MOCK_DEVICE=/dev/nvidiactl MPICH_GPU_SUPPORT_ENABLED=1", told) ==
          as_usual);
    if (is_on("intel") || is_on("intel_abi"))
      return;  // which dies of its own switch here, even without copse
    CHECK(sum_with(aware + "MOCK_DEVICE=/dev/nvidiactl I_MPI_OFFLOAD=1", told) == as_usual);
  }

  TEST_CASE("an MPI is GPU-aware if UCX has loaded its transport for the machine's GPU") {
    const Folder folder;
    REQUIRE(
        shell("cp $MOCK_GPU libuct_cuda.so.0 && cp $MOCK_GPU libuct_rocm.so.0", folder).status ==
        0);
    const auto is_left_to_mpi = [&](const std::string& transport, const char* device) {
      return sum_with(fmt::format("LD_PRELOAD={}:{} MOCK_DEVICE={}", preload,
                                  folder.path(transport), device))
          .second.contains("allreduce mpi (a GPU-aware job)");
    };
    CHECK(is_left_to_mpi("libuct_cuda.so.0", "/dev/nvidiactl"));
    CHECK(is_left_to_mpi("libuct_rocm.so.0", "/dev/kfd"));
    CHECK_FALSE(is_left_to_mpi("libuct_cuda.so.0", "/dev/kfd"));
  }

  TEST_CASE("with COPSE_GPU=1, one rank may have its buffers on a GPU") {
    const Folder folder;
    const Outcome outcome = shell(
        "COPSE_GPU=1 LD_LIBRARY_PATH=$EMULATOR " + profiled_job + "-n 2 copse run on_gpu", folder);
    CHECK(outcome.out == Has{"rank 0: 6 6 6, and 99997 of 3"});
    CHECK(outcome.out == Has{"rank 1: 6 12 6, and 99997 of 3"});
    CHECK(read_calls(folder.path("run.json")) == Calls{{"allreduce gpu", 2},
                                                       {"allreduce shm_flat", 2},
                                                       {"scan shm_flat", 2},
                                                       {"ibcast shm_flat", 2}});
  }

  TEST_CASE("the MPI runs calls with spawned ranks, and each job keeps its profile") {
    const Folder folder;
    if (shell(with_yield + "$MPIEXEC -n 2 spawner").status != 0)
      return skip("this MPI cannot spawn, even without copse");
    const Outcome outcome = shell(with_yield +
                                      "COPSE_PROFILE=$PWD/run.json copse run $MPIEXEC -n 2 spawner"
                                      " && mv run.json.spawned-* child.json",
                                  folder);
    CHECK(occurrences(outcome.out, "2 + 1 = 3\n") == 2);
    CHECK(outcome.out == Has{"1 + 2 = 3\n"});
    for (const auto& [file, ranks] : {std::pair{"run.json", 2}, {"child.json", 1}}) {
      CHECK(read_calls(folder.path(file)) ==
            Calls{{"allreduce shm_flat", ranks},
                  {"allreduce mpi (an intercommunicator)", ranks},
                  {"allreduce mpi (members outside MPI_COMM_WORLD)", ranks}});
    }
  }

  TEST_CASE("COPSE_COMPARE finds no fault with right results, however they round") {
    const Outcome outcome = shell(
        with_yield +
        "COPSE_COMPARE=1 COPSE_ALLREDUCE=ring COPSE_REDUCE_SCATTER=ring $MPIEXEC -n 3 copse run "
        "mpi_cases -tc='sums that round*,in place? with*,ranks spell*,uneven blocks in any*'");
    INFO(outcome.out, outcome.err);
    CHECK(outcome.status == 0);
    CHECK(outcome.err.starts_with("copse: compared with the MPI: all results agree"));
    CHECK(outcome.err == Has{"copse us/call  MPI us/call"});
    CHECK(outcome.err == Has{"\n  alltoallv  "});
  }

  TEST_CASE("COPSE_COMPARE reports a difference, and the program gets copse's result") {
    const std::string job =
        "COPSE_COMPARE=1 $MPIEXEC -n 2 env TOOL_SPOILS=1 LD_PRELOAD=$PROGRAMS/libtool.so copse "
        "run ";
    const Outcome ints = shell(job + "one_sum");
    CHECK(occurrences(ints.out, "sum 2\n") == 2);
    CHECK(ints.err == Has{"allreduce by shm_flat on rank 1 of 2: the result differs from the MPI's "
                          "at byte 0 of 4"});
    CHECK(ints.err == Has{"1 of the results differ"});
    CHECK(shell(job + "mpi_cases -tc='sums that round*'").err == Has{"at byte 7992 of 8000"});
  }
}

}  // namespace copse::test
