// The profile, the trace and the stall reports of calls that are no collectives.
#include "copse/profile.hpp"
#include "pmpi/patient.hpp"

namespace copse::test {
namespace {

Outcome talk(const std::string& ailment, const std::string& settings, int ranks,
             const Folder& folder = Folder()) {
  return shell(
      fmt::format("{}{} $MPIEXEC -n {} copse run talker {}", with_yield, settings, ranks, ailment),
      folder);
}

profile::Report profile_of(const std::string& ailment, int ranks,
                           const std::string& settings = "") {
  const Folder folder;
  const Outcome job = talk(ailment, "COPSE_PROFILE=run.json " + settings, ranks, folder);
  INFO(job.err);
  REQUIRE(job.status == 0);
  return profile::read(folder.path("run.json"));
}

std::string talkers(const std::string& mark) { return site(mark, "talker.cpp"); }
std::string line_at(const profile::Site& place) { return fmt::format("talker.cpp:{}", place.line); }

// Calls and bytes, by "class op". Some MPIs make collectives of their own in I/O.
using Counts = std::map<std::string, std::pair<std::uint64_t, std::uint64_t>>;
Counts count_others(const profile::Report& report) {
  Counts counts;
  for (const auto& [key, block] : report.stacks) {
    if (key.call_class.empty()) continue;
    auto& [calls, bytes] = counts[key.call_class + " " + key.op];
    calls += block.calls / report.ranks;
    bytes += block.bytes / report.ranks;
  }
  return counts;
}

const std::string soon_stopped = "COPSE_STALL_SECONDS=1 COPSE_STALL_ABORT=1 ";

}  // namespace

TEST_SUITE("calls") {
  TEST_CASE("each class of calls is counted, with its bytes and their ends") {
    const profile::Report report = profile_of("every-class", 3, "COPSE_BCAST=auto SECRET=hunter2");
    CHECK(count_others(report) == Counts{{"communicators comm_free", {1, 0}},
                                         {"communicators comm_split", {1, 0}},
                                         {"io file_close", {1, 0}},
                                         {"io file_open", {1, 0}},
                                         {"io file_write_at_all", {1, 80}},
                                         {"one_sided put", {1, 40}},
                                         {"one_sided rget", {1, 16}},
                                         {"one_sided wait", {1, 0}},
                                         {"one_sided win_allocate", {1, 0}},
                                         {"one_sided win_fence", {2, 0}},
                                         {"one_sided win_free", {1, 0}},
                                         {"one_sided win_lock_all", {1, 0}},
                                         {"one_sided win_unlock_all", {1, 0}},
                                         {"point_to_point iprobe", {7, 0}},
                                         {"point_to_point irecv", {1, 0}},
                                         {"point_to_point isend", {1, 16}},
                                         {"point_to_point recv_init", {1, 0}},
                                         {"point_to_point send", {1, 0}},
                                         {"point_to_point send_init", {1, 0}},
                                         {"point_to_point sendrecv", {1, 8}},
                                         {"point_to_point sendrecv_replace", {1, 32}},
                                         {"point_to_point startall", {3, 72}},
                                         {"point_to_point waitall", {4, 0}}});
    CHECK(
        report.traffic ==
        decltype(report.traffic){
            {{0, 2}, 128}, {{1, 0}, 128}, {{2, 1}, 128}, {{0, 1}, 56}, {{1, 2}, 56}, {{2, 0}, 56}});
    CHECK(report.unseen.empty());
    CHECK(report.origins.at("reversed").op == "comm_split");
    CHECK(line_at(report.origins.at("reversed").site) == talkers("split"));
    CHECK(report.job.command == std::vector<std::string>{"talker", "every-class"});
    CHECK(report.job.mpi == Has{"MPI"});
    CHECK(report.job.date == Has{"Z"});
    CHECK(report.job.settings == std::map<std::string, std::string>{{"COPSE_BCAST", "auto"},
                                                                    {"COPSE_PROFILE", "run.json"}});
  }

  TEST_CASE("bad arguments of a timed call reach their own error handler") {
    CHECK(count_others(profile_of("bad-arguments", 1)).at("point_to_point send") ==
          Counts::mapped_type(2, 0));
  }

  TEST_CASE("a call in a wrapper is told apart by its callers") {
    std::map<std::string, std::uint64_t> calls;
    const profile::Report report = profile_of("wrapped", 1);
    for (const auto& [key, block] : report.stacks) calls[line_at(key.callers.at(0))] += block.calls;
    CHECK(calls == decltype(calls){{talkers("norm"), 100}, {talkers("dot"), 50}});
    REQUIRE(report.sites.size() == 1);
    CHECK(line_at(report.sites.begin()->first.site) == talkers("wrapper"));
    CHECK(profile_of("wrapped", 1, "COPSE_STACK_DEPTH=1").stacks.size() == 1);
    for (const auto& [key, block] : profile_of("wrapped", 1, "COPSE_STACK_DEPTH=8").stacks) {
      if (key.callers.at(0).function == "norm") CHECK(key.callers.back().function == "main");
    }
  }

  TEST_CASE("a deadlock of receives is reported once, with its cycle, tags and lines") {
    const Outcome job = talk("receives-in-ring", soon_stopped, 3);
    INFO(job.err);
    CHECK(job.status != 124);  // the time limit's
    CHECK(occurrences(job.err, "stall:") == 1);
    for (const int rank : {0, 1, 2}) {
      const int peer = (rank + 1) % 3;
      CHECK(job.err ==
            Has{fmt::format("in recv from rank {} with tag {} on world at receives_in_ring ({})",
                            peer, 10 + rank, talkers("ring"))});
      CHECK(job.err == Has{fmt::format("rank {} -> rank {}", rank, peer)});
    }
    CHECK(job.err == Has{"\n  deadlock: "});
  }
}

TEST_SUITE("profile") {
  TEST_CASE("the rank that others wait for is named behind messages, and behind a rooted call") {
    for (const auto& [ailment, late, call] :
         {std::tuple("late-in-chain", 2, "recv at late_in_chain (" + talkers("chain")),
          {"late-root", 1, "bcast at late_root (" + talkers("root")}}) {
      const std::string summary = unwrapped(talk(ailment, "COPSE_PROFILE=1", 4).err);
      INFO(summary);
      CHECK(summary.substr(summary.find("\n  * "))
                .starts_with(fmt::format("\n  * Late: rank {} on ", late)));
      CHECK(summary == Has{"mostly in " + call});
      CHECK(occurrences(summary, "Late:") == 1);
    }
  }

  TEST_CASE("a flood of polls is counted by samples") {
    const std::uint64_t calls =
        count_others(profile_of("polls", 1)).at("point_to_point iprobe").first;
    CHECK(calls <= 300'000);
    CHECK(calls > 299'000);
  }

  TEST_CASE("memory does not grow with requests or threads") {
    const Folder folder;
    REQUIRE(talk("churn", "COPSE_PROFILE=run.json THREAD_LEVEL=multiple", 1, folder).status == 0);
    CHECK(std::stol(read_file(folder.path("growth_kib"))) < 512);
    CHECK(count_others(profile::read(folder.path("run.json"))).at("point_to_point isend").first ==
          5'500 * 20);
  }

  TEST_CASE("the trace has each class of calls") {
    const Folder folder;
    REQUIRE(talk("every-class", "COPSE_TRACE=run.trace", 2, folder).status == 0);
    std::map<std::string, int> calls;
    const nlohmann::json trace = read_json(folder.path("run.trace"));
    for (const auto& event : trace["traceEvents"]) {
      if (event["ph"] == "X" && event["pid"] == 1)
        calls[event["cat"].get<std::string>() + " " + event["name"].get<std::string>()] +=
            event["args"].value("calls", 1);
    }
    CHECK(calls["point_to_point waitall"] == 4);
    CHECK(calls["point_to_point iprobe"] == 7);
    for (const char* call :
         {"collectives ibarrier", "one_sided put", "io file_open", "communicators comm_split"})
      CHECK(calls[call] == 1);
  }

  TEST_CASE("a tool that hides a timed call makes the profile partial") {
    const Outcome job = shell(
        "COPSE_PROFILE=1 $MPIEXEC -n 1 env "
        "LD_PRELOAD=$PROGRAMS/libsend_tool.so:$BUILD/lib/libcopse-preload.so talker wrapped");
    CHECK(job.err == Has{"partial profile"});
    CHECK(job.err == Has{"shm_flat"});
  }
}

TEST_SUITE("hangs") {
  TEST_CASE("a chain of waits is followed to the rank that has ended") {
    const Outcome job = talk("waits-for-ended", soon_stopped + "COPSE_RANKS_PER_NODE=2", 3);
    INFO(job.err);
    CHECK(job.status != 124);
    CHECK(job.err ==
          Has{"in wait for a message from rank 2 with any tag on world at waits_for_ended (" +
              talkers("wait")});
    CHECK(job.err == Has{"\n  waited for: rank 2 on "});
    CHECK(job.err == Has{"in MPI_Finalize"});
    CHECK_FALSE(job.err == Has{"deadlock"});
  }

  TEST_CASE("a cycle that a collective can break is no deadlock") {
    const Outcome job = talk("waits-for-either", "COPSE_STALL_SECONDS=0.5", 3);
    INFO(job.err);
    CHECK(job.status == 0);
    CHECK(job.err == Has{"\n  perhaps a deadlock: "});
    CHECK_FALSE(job.err == Has{"\n  deadlock"});
  }

  TEST_CASE("a receive that may still be served is reported once, and does not stop the job") {
    for (const auto& [ailment, level] :
         {std::pair("idles", "THREAD_LEVEL=single"), {"listens", "THREAD_LEVEL=multiple"}}) {
      const Outcome job =
          talk(ailment, fmt::format("COPSE_STALL_SECONDS=0.5 COPSE_STALL_ABORT=1 {}", level), 2);
      INFO(ailment, ": ", job.err);
      CHECK(job.status == 0);
      CHECK(occurrences(job.err, "stall:") == 1);
      CHECK_FALSE(job.err == Has{"\n  deadlock"});
    }
  }
}

}  // namespace copse::test
