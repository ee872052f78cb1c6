#include "copse/profile.hpp"

#include "copse/op.hpp"
#include "pmpi/patient.hpp"

namespace copse::test {
namespace {

const std::string profiled = "COPSE_PROFILE=run.json ";

// Of one call in programs/every_call.cpp, summed over its 3 ranks.
std::size_t bytes_of(Op op) {
  if (op == Op::barrier) return 0;
  if (is_among_neighbors(op)) return 3 * 2 * sizeof(int);
  return (has_equal_blocks(op) ? 3 * 5 : 1 + 2 + 3) * sizeof(int);
}

}  // namespace

TEST_SUITE("profile") {
  TEST_CASE("a late rank is named with its line, whoever runs the calls") {
    for (const char* settings : {"", "COPSE_DEFAULT=mpi", "COPSE_RANKS_PER_NODE=2",
                                 "COPSE_RANKS_PER_NODE=2 COPSE_TRANSPORT=mpi"}) {
      CAPTURE(settings);
      const Folder folder;
      const Outcome job = examine("late", profiled + settings, folder);
      check_late_rank_is_named(job, folder);
      CHECK(job.err == Has{shell("copse report run.json", folder).out});
      CHECK_FALSE(std::filesystem::exists(folder.path("run.json.parts")));
    }
  }

  TEST_CASE("a balanced run accuses nobody") {
    const Folder folder;
    const Outcome job = examine("balanced", profiled, folder);
    CHECK(job.err == Has{"profile of 4 ranks"});
    CHECK_FALSE(job.err == Has{"Late"});
    CHECK(unwrapped(job.err) == Has{"no one rank stands out"});
    CHECK(row_of(read_json(folder.path("run.json"))["collectives"], "allreduce")["late_rank"] ==
          nullptr);
  }

  TEST_CASE("a communicator has its name, and its late rank the job's number") {
    const Folder folder;
    CHECK(examine("late-in-half", profiled, folder).err == Has{"Late: rank 3 "});
    std::map<std::string, long> calls;
    const nlohmann::json profile = read_json(folder.path("run.json"));
    for (const auto& row : profile["blocks"])
      calls[row["communicator"]] += row["calls"].get<long>();
    CHECK(calls == std::map<std::string, long>{{"even", 100}, {"<b>=\"odd\",\n", 100}});
  }

  TEST_CASE("every operation's calls and bytes, in all its forms") {
    // MPICH 4.0 fails in this persistent scatter.
    for (const char* settings : {"", "COPSE_DEFAULT=mpi COPSE_SCATTER=auto", "COPSE_CHECK=1"}) {
      const Folder folder;
      const Outcome job =
          shell(with_yield + profiled + settings + " $MPIEXEC -n 3 copse run every_call", folder);
      INFO(settings, job.err);
      REQUIRE(job.status == 0);
      const nlohmann::json profile = read_json(folder.path("run.json"));
      for (const OpTraits& op : all_ops) {
        const std::string name(op.name);
        for (const auto& [form, calls] :
             {std::pair(name, 3), {"i" + name, 2}, {name + "_init", is_on_mpi4() ? 4 : 0}}) {
          for (const char* table : {"collectives", "blocks", "sites"}) {
            INFO(form, " in ", table);
            CHECK(sum_of(profile[table], form, "calls") == 3 * calls);
            CHECK(sum_of(profile[table], form, "bytes") == bytes_of(op.op) * calls);
          }
        }
      }
    }
  }

  TEST_CASE("a nonblocking call counts the time that the program was held up") {
    for (const char* settings : {"", "COPSE_DEFAULT=mpi"}) {
      const Folder folder;
      REQUIRE(examine("overlap", profiled + settings, folder, 2).status == 0);
      const nlohmann::json ops = read_json(folder.path("run.json"))["by_rank"][0]["ops"];
      CHECK(ops["ibarrier"]["seconds"].get<double>() == exactly(0.4));
      CHECK(ops["ibcast"]["seconds"].get<double>() == exactly(0));
    }
  }

  TEST_CASE("but not the time that it was held up by a message") {
    const Folder folder;
    REQUIRE(examine("mixed-wait", profiled, folder, 2).status == 0);
    const nlohmann::json ops = read_json(folder.path("run.json"))["by_rank"][0]["ops"];
    CHECK(ops["ibarrier"]["seconds"].get<double>() == exactly(0.3));
    const profile::Rank own = profile::read(folder.path("run.json")).by_rank.at(0);
    CHECK(own.classes.at("point_to_point") == exactly(2));
  }

  TEST_CASE("bytes are counted on a communicator that has had no blocking call") {
    const Folder folder;
    examine("skips-a-twin", profiled + "COPSE_STALL_SECONDS=0.3 COPSE_STALL_ABORT=1", folder, 2);
    const profile::Report report = profile::read(folder.path("run.json"));
    CHECK(report.operations.begin()->second.bytes == 3 * sizeof(double));
  }

  TEST_CASE("MPI_Pcontrol leaves out calls and time, for each rank on its own") {
    const Folder folder;
    REQUIRE(examine("paused", profiled, folder, 2).status == 0);
    const nlohmann::json profile = read_json(folder.path("run.json"));
    const nlohmann::json row = row_of(profile["collectives"], "barrier");
    CHECK(row["calls"] == 30 + 20);
    CHECK(row["compared_calls"] == 2 * 20);
    CHECK(profile["by_rank"][0]["run_seconds"] < std::stod(read_file(folder.path("lasted"))) - 2);
  }

  TEST_CASE("without debug information, a site is a module and an offset") {
    const Folder folder;
    // It finds its libraries by their places relative to it.
    REQUIRE(shell("strip -o $PROGRAMS/bare $PROGRAMS/patient").status == 0);
    const Outcome job =
        shell(with_yield + profiled + "$MPIEXEC -n 2 copse run bare late-in-half", folder);
    CHECK(job.err == Has{"\n  bare+0x"});
    const int offset = row_of(read_json(folder.path("run.json"))["sites"], "barrier")["offset"];
    CHECK(shell(fmt::format("addr2line -fe $PROGRAMS/patient {:x}", offset)).out ==
          Has{"late_in_half"});
  }

  TEST_CASE("a program reads its own blocks, and the job's, through the C++ API") {
    const Folder folder;
    REQUIRE(examine("reads-its-profile", profiled, folder, 2).status == 0);
    CHECK(read_file(folder.path("read")) == "allreduce in first_sum: 3");
    CHECK(profile::read(folder.path("run.json")).sites.begin()->second.calls == 6);
  }

  TEST_CASE("memory does not grow with calls or freed communicators") {
    const Folder folder;
    REQUIRE(examine("churn", profiled, folder, 2).status == 0);
    CHECK(std::stol(read_file(folder.path("growth_kib"))) < 512);
    const nlohmann::json profile = read_json(folder.path("run.json"));
    CHECK(sum_of(profile["blocks"], "barrier", "calls") == 2 * 65'000 * 20);
    CHECK(sum_of(profile["blocks"], "barrier", "compared_calls") == 2 * 65'000 * 20);
  }

  TEST_CASE("the trace shows ranks that wait for the late one, on one clock") {
    const Folder folder;
    REQUIRE(examine("late", "COPSE_TRACE=run.trace COPSE_RANKS_PER_NODE=2", folder).status == 0);
    check_trace_of_late_rank(folder.path("run.trace"), 1);
  }

  TEST_CASE("the trace is bounded, and says so") {
    const Folder folder;
    const Outcome job = examine("late-in-half", "COPSE_TRACE=./t COPSE_TRACE_CALLS=40", folder);
    CHECK(job.err == Has{"the trace lacks the last 168 calls"});
    CHECK(occurrences(read_file(folder.path("t")), R"("ph":"X")") == 40);
  }

  TEST_CASE("a trace that cannot be written stops the job at its start") {
    const Folder folder;
    const Outcome job = examine("paused", "COPSE_TRACE=absent/t", folder, 2);
    CHECK(job.status == 2);
    CHECK(job.err == Has{"COPSE_TRACE=absent/t: "});
    CHECK_FALSE(std::filesystem::exists(folder.path("lasted")));
  }
}

}  // namespace copse::test
