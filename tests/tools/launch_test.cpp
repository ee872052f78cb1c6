#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace copse::test {
namespace {

const std::string pipeline = "$BUILD/examples/pipeline";

// Starts `script` as two ranks, in which $rank is set.
Outcome launch_script(const std::string& script) {
  return shell(fmt::format("copse launch -n 2 sh -c 'rank=$COPSELAUNCH_RANK; {}'", script));
}

}  // namespace

TEST_CASE("the examples and the manual's code run, on either transport") {
  for (const char* transport : {"auto", "ofi"}) {
    const auto output_of = [&](const std::string& program) {
      const Outcome outcome =
          shell(fmt::format("COPSE_TRANSPORT={} copse launch -n 4 {}", transport, program));
      CHECK(outcome.status == 0);
      CHECK(outcome.err.empty());
      return outcome.out;
    };
    CHECK(output_of(pipeline) == fmt::format("1000 batches through 4 stages add up to {}\n",
                                             512 * (999 * 1000 / 2 + 1000 * (1 + 2 + 3))));
    CHECK(output_of("$BUILD/examples/graph_search") ==
          "4096 squares reached, the farthest in 43 moves\n");
    CHECK(occurrences(output_of("manual_program"), "of 4: the ranks add up to 6\n") == 4);
    CHECK(output_of("manual_snippets").empty());
  }
}

TEST_CASE("heat spreads to the same bits on 1, 2, 4 and 6 ranks") {
  const std::string alone = shell("$BUILD/examples/heat").out;
  CHECK(alone == Has{"after 100 steps the hottest cell has"});
  for (const int ranks : {2, 4, 6})
    CHECK(
        shell(fmt::format("COPSE_RANKS_PER_NODE=4 copse launch -n {} $BUILD/examples/heat", ranks))
            .out == alone);
}

TEST_CASE("a program that has no GPU buffers loads nothing of CUDA's") {
  const Outcome outcome = shell("LD_DEBUG=files $BUILD/examples/heat");
  CHECK(outcome.err == Has{"libcopse.so"});
  CHECK(occurrences(outcome.err, "cuda") == 0);
}

TEST_CASE("without the launcher, a program is a job of one rank") {
  CHECK(shell(pipeline).out == Has{"through 1 stages"});
}

TEST_CASE("a launched program takes settings as arguments, and has a profile") {
  const Folder folder;
  const std::string command = fmt::format("copse launch -n 3 {} --copse-allgather=", pipeline);
  REQUIRE(shell(command + "ring --copse-profile=run.json", folder).status == 0);
  const auto rows = nlohmann::json::parse(read_file(folder.path("run.json"))).at("collectives");
  CHECK(rows.size() == 2);
  for (const auto& row : rows) CHECK(row.at("algorithm") == "ring");

  const Outcome bad = shell(command + "rnig");
  CHECK(bad.status == 1);
  CHECK(bad.err == Has{"Did you mean ring?"});
}

TEST_CASE("launch leaves the program its arguments, and rank 0 the standard input") {
  for (const char* dash : {"", "--"}) {
    CHECK(shell(fmt::format("copse launch -n 1 {} echo -n --help --ranks 3 -- launch run", dash))
              .out == "--help --ranks 3 -- launch run");
  }
  CHECK(shell("echo once | copse launch -n 3 sh -c 'sed s/^/$COPSELAUNCH_RANK:/'").out ==
        "0:once\n");
}

TEST_CASE("launch ends the job when a rank fails, and says which") {
  const Outcome failed = launch_script("[ $rank = 1 ] && exit 7; exec sleep 600");
  CHECK(failed.status == 7);
  CHECK(failed.err == "copse: rank 1 returned 7\n");
  const Outcome killed = launch_script("[ $rank = 0 ] && kill -9 $$; exec sleep 600");
  CHECK(killed.status == 128 + 9);
  CHECK(killed.err == Has{"rank 0 died of signal 9"});
  const Outcome absent = launch_script("[ $rank = 1 ] || exec " + pipeline);
  CHECK(absent.status == 1);
  CHECK(absent.err == Has{"rank 1 has ended, but the others wait for it"});
}

TEST_CASE("launch also ends the ranks that are behind scripts") {
  const Folder folder;
  folder.write("inner", "echo $$ >pid.new && mv pid.new pid && exec sleep 600");
  folder.write("outer", R"(
    [ $COPSELAUNCH_RANK = 0 ] && sh -c 'sh inner; true'
    until [ -e pid ]; do sleep 0.01; done
    exit 7)");
  CHECK(shell("copse launch -n 2 sh outer >/dev/null 2>&1", folder).status == 7);
  CHECK(shell("test -s pid && test ! -e /proc/$(cat pid)", folder).status == 0);
}

TEST_CASE("launch refuses a wrong command line, and a program that is not there") {
  for (const char* arguments : {"true", "-n 0 true", "-n two true", "-n 2", "-n 2 --fast true"})
    CHECK(shell(fmt::format("copse launch {}", arguments)).status == 2);
  const Outcome outcome = shell("copse launch -n 3 no-such-program");
  CHECK(outcome.status == 127);
  CHECK(occurrences(outcome.err, "no-such-program") == 1);
}

}  // namespace copse::test
