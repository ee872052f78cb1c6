#include "base/settings.hpp"
#include "base/text.hpp"
#include "coll/catalogue.hpp"
#include "support/shell.hpp"

namespace copse::test {

TEST_CASE("--version and --help") {
  CHECK(shell("copse --version").out.starts_with("copse 0."));
  for (const char* command : {"copse --help", "copse"}) {
    const Outcome help = shell(command);
    CHECK(help.status == 0);
    CHECK(help.out == Has{"mpiexec -n 8 copse run ./app"});
  }
  CHECK(shell("copse run --help").out == Has{"The program and its arguments"});
}

TEST_CASE("a wrong command line is refused") {
  for (const char* command : {"copse lisst", "copse run", "copse run --fast x", "copse info x"}) {
    const Outcome outcome = shell(command);
    CHECK(outcome.status == 2);
    CHECK_FALSE(outcome.err.empty());
  }
  CHECK(shell("copse list bcst").err == Has{"Did you mean bcast?"});
}

TEST_CASE("list gives one algorithm a line, its name first") {
  const coll::Catalogue catalogue;
  for (const OpTraits& op : all_ops) {
    std::string names;
    for (const Algorithm& algorithm : catalogue.of(op.op)) {
      names += fmt::format("{}\n", algorithm.name);
    }
    CHECK(shell(fmt::format("copse list {} | cut -d' ' -f1", upper_case(op.name))).out == names);
  }
  CHECK(shell("copse list").out == Has{"allreduce: COPSE_ALLREDUCE, by default shm,"});
}

TEST_CASE("info shows every setting with its value and origin") {
  const Folder folder;
  folder.write("my.conf", "\nCOPSE_GATHER=linear\n");
  const Outcome info =
      shell("COPSE_CONFIG=my.conf COPSE_BCAST=two_tree copse info | tr -s ' '", folder);
  CHECK(info.out == Has{"COPSE_BCAST two_tree environment"});
  CHECK(info.out == Has{"COPSE_GATHER linear my.conf:2"});
  CHECK(info.out == Has{"COPSE_TRANSPORT auto default"});
  CHECK(info.out == Has{"lo, taken as"});
  const Outcome bad = shell("COPSE_BCAST=twotree copse info");
  CHECK(bad.status == 2);
  CHECK(bad.err == Has{"Did you mean two_tree?"});
}

TEST_CASE("the settings page names every setting") {
  const std::string page =
      read_file(std::filesystem::path(__FILE__).parent_path() / "../../docs/settings.md");
  for (const Settings::Entry& entry : Settings::load({}).entries) {
    CHECK(page == Has{'`' + entry.assignment.name + '`'});
  }
}

TEST_CASE("run leaves a program that has no MPI as it is") {
  const Outcome outcome =
      shell(R"(COPSE_BCAST=nonsense copse run sh -c 'echo "$@"; exit 7' - --help list '' -- x)");
  CHECK(outcome.status == 7);
  CHECK(outcome.out == "--help list  -- x\n");
  CHECK(outcome.err.empty());
}

TEST_CASE("run puts the preload first, and only once") {
  const Outcome outcome = shell("LD_PRELOAD=libm.so.6 copse run copse run -- printenv LD_PRELOAD");
  CHECK(outcome.out.ends_with("/lib/libcopse-preload.so:libm.so.6\n"));
  CHECK(occurrences(outcome.out, "libcopse") == 1);
}

TEST_CASE("run says why a program cannot be started") {
  const Folder folder;
  folder.write("app", "");
  CHECK(shell("copse run ./app", folder).status == 126);
  const Outcome outcome = shell("copse run app", folder);
  CHECK(outcome.status == 127);
  CHECK(outcome.err == "copse: cannot run app: No such file or directory. Did you mean ./app?\n");
}

TEST_CASE("run tells Open MPI 5's launcher to pass on the preload and the settings") {
  const Folder folder;
  folder.write("mpirun", "#!/bin/sh\necho \"$@\"\n");
  folder.write("ompi_info", "");
  CHECK(shell("chmod +x mpirun; ln -s mpirun mpiexec; COPSE_PROFILE=1 copse run ./mpiexec -n 2 x",
              folder)
            .out == "-x LD_PRELOAD -x COPSE_PROFILE -n 2 x\n");
}

TEST_CASE("every command fails, and says why, if its standard output is full") {
  for (const char* words : {"", "--help", "--version", "list", "list bcast", "info",
                            "explain bcast --ranks 4", "verify bcast binomial --ranks 4"}) {
    INFO(words);
    const Outcome outcome = shell(fmt::format("copse {} >/dev/full", words));
    CHECK(outcome.status == 1);
    CHECK(outcome.err == Has{"No space left on device"});
  }
}

}  // namespace copse::test
