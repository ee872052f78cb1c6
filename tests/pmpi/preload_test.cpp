// What the preload does to a process, whatever its collectives.
#include <regex>

#include "base/text.hpp"
#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

using namespace std::string_literals;

const std::string by_hand = "env LD_PRELOAD=$BUILD/lib/libcopse-preload.so";
const std::string probe = " -u main $BUILD/tests/preload/libprobe.a -Wl,--allow-shlib-undefined ";
// A library that needs the MPI under test. The linker does not look there for what it calls.
const std::string needing_mpi =
    " -Wl,--unresolved-symbols=ignore-all,--no-as-needed $PROGRAMS/libone_sum_module.so ";

void run_gcc(const std::string& arguments, const Folder& folder) {
  const Outcome outcome = shell("gcc " + arguments, folder);
  INFO(arguments, "\n", outcome.err);
  REQUIRE(outcome.status == 0);
}

// copse must take each function that `command` finds without it, and offer no other. Returns what
// the command finds without copse.
std::string check_offers(const std::string& command, const Folder& folder) {
  INFO(command);
  std::string stock = shell(command, folder).out;
  const std::string expected = std::regex_replace(stock, std::regex(" library"), " copse");
  for (const std::string& way : {"copse run "s, "COPSE_DISABLE=1 copse run "s, by_hand + ' '}) {
    const Outcome outcome = shell(way + command, folder);
    CHECK(outcome.out == expected);
    CHECK(outcome.err.empty());
  }
  return stock;
}

}  // namespace

TEST_SUITE("start-up") {
  TEST_CASE("the preload offers just the functions that the MPI has, however that is loaded") {
    const Folder folder;
    run_gcc("-o linked" + probe + needing_mpi, folder);
    run_gcc("-o bound_now -no-pie -Wl,-z,now" + probe + needing_mpi, folder);
    run_gcc("-o libprobe.so -shared -Wl,-z,now" + probe + needing_mpi, folder);
    run_gcc("-o through_library $PWD/libprobe.so -Wl,--allow-shlib-undefined", folder);
    run_gcc("-o profiled -pg" + probe + needing_mpi, folder);
    for (const char* command : {"./profiled", "./linked", "./bound_now", "./through_library",
                                "load_late ./libprobe.so", "env LD_BIND_NOW=1 sh -c ./linked"}) {
      CHECK(check_offers(command, folder) == Has{"MPI_Allreduce library library\n"});
    }
  }

  TEST_CASE("programs that are built with a sanitizer run on copse") {
    const Folder folder;
    folder.write("options.c", R"(const char* __asan_default_options() { return "exitcode=9"; })");
    // The MPIs leak, and UCX's memory hooks and PMIx's fixed addresses crash some sanitizers. GCC
    // 12's sanitizers cannot start under the address randomisation of newer kernels.
    const std::string job =
        "ASAN_OPTIONS=detect_leaks=0 LSAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=report_bugs=0 "
        "UCX_MEM_EVENTS=no PMIX_MCA_gds=hash COPSE_PROFILE=1 $MPIEXEC -n 2 setarch -R ";
    for (const std::string sanitizer : {"address", "address options.c", "address -static-libasan",
                                        "leak", "thread", "undefined"}) {
      run_gcc("-o late $SOURCE/tests/pmpi/programs/load_late.c -fsanitize=" + sanitizer, folder);
      // The sanitizer finds a fault in MPICH 5 itself.
      if (sanitizer.starts_with("address") && (is_on("mpich5") || is_on("mpich5_abi"))) continue;
      for (const std::string& way : {"copse run"s, by_hand}) {
        const Outcome outcome = shell(job + way + " ./late $PROGRAMS/libone_sum_module.so", folder);
        INFO(sanitizer, ", ", way, "\n", outcome.err);
        CHECK(outcome.status == 0);
        CHECK(outcome.err == Has{"allreduce  shm"});
      }
    }
  }

  TEST_CASE("Open MPI 4's launcher gives the preload and the settings to all remote ranks" *
            doctest::skip(!is_on("openmpi4"))) {
    const Folder folder;
    // Like ssh it passes on no variables, but it stays on this machine.
    folder.write("ssh", "#!/bin/sh\nshift; exec env -i PATH=\"$PATH\" TMPDIR=$PWD sh -c \"$*\"\n");
    folder.write("show", "#!/bin/sh\necho ${LD_PRELOAD##*/} $COPSE_BCAST $OWN\n");
    folder.write("app", "-H 127.0.0.2 -n 1 ./show\n-H 127.0.0.2 -n 1 ./show\n");
    folder.write("list", "mca_base_env_list=OWN=a:b\n");
    folder.write("tune", "-x OWN\n");
    const std::string two = " -n 1 ./show : -n 1 ./show";
    for (const auto& [variables, arguments] : std::vector<std::pair<std::string, std::string>>{
             {"", "-x OWN -n 1 ./show : -x OWN -n 1 ./show"},
             {"", "--tune tune --app app"},
             {"", "--mca mca_base_env_list OWN" + two},
             {"", "--mca mca_base_env_list_delimiter , -mca mca_base_env_list PATH,OWN" + two},
             {"OMPI_MCA_mca_base_env_list=OWN", "--app app"},
             {"OMPI_MCA_mca_base_param_files=$PWD/list", two}}) {
      const Outcome outcome = shell(
          fmt::format("chmod +x ssh show; OWN=a:b COPSE_BCAST=binomial {} copse run $MPIEXEC --mca "
                      "plm_rsh_agent $PWD/ssh --mca oob_tcp_if_include lo -H 127.0.0.2:2 {}",
                      variables, arguments),
          folder);
      INFO(variables, " ", arguments, "\n", outcome.out, outcome.err);
      CHECK(occurrences(outcome.out, "libcopse-preload.so binomial a:b\n") == 2);
    }
  }
}

TEST_SUITE("strangers") {
  TEST_CASE(
      "the preload offers nothing without an MPI, and all of one with System V's hash table") {
    const Folder folder;
    run_gcc("-o serial" + probe, folder);
    CHECK(occurrences(check_offers("./serial", folder), "library") == 0);
    folder.write("mpi.c", "void MPI_Init() {} void MPI_Neighbor_alltoallw_init_c() {}");
    run_gcc("-o libsmall.so -shared -Wl,--hash-style=sysv mpi.c", folder);
    run_gcc("-o libprobe.so -shared -Wl,--no-as-needed $PWD/libsmall.so" + probe, folder);
    CHECK(occurrences(check_offers("load_late ./libprobe.so", folder), "library library") == 2);
  }

  TEST_CASE("a library that needs a function which the MPI lacks fails to load, as without copse") {
    const Folder folder;
    folder.write("needy.c", "int MPI_Barrier(); int main() { return MPI_Barrier(); }");
    run_gcc("-o libneedy.so -shared -fPIC needy.c", folder);
    CHECK(shell("copse run load_late ./libneedy.so", folder).status == 1);
  }

  TEST_CASE("the preload reads COPSE_DISABLE as the library does") {
    for (const char* value : {"1", " On ", "Y", ".TRUE.", "0", "none", "", "10", "yes please"}) {
      INFO(value);
      const Outcome outcome =
          shell(fmt::format("COPSE_DISABLE='{}' copse run one_sum_on_other_mpi", value));
      CHECK(outcome.err.empty() == (as_flag(value) == true));
    }
  }

  TEST_CASE("copse moves the unnamed pairs of MPI 4.1") {
    const Outcome outcome = shell("COPSE_PROFILE=1 $MPIEXEC -n 2 copse run unnamed_pair");
    CHECK(outcome.out == "1 -2 3 -4\n1 -2 3 -4\n");
    CHECK(outcome.err == Has{"bcast      shm"});
  }
}

}  // namespace copse::test
