// COPSE_CHECK's verdicts. The calls are only checked, and never run.
#include <fcntl.h>

#include "base/posix.hpp"
#include "launch/local_job.hpp"
#include "observe/call_log.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// A short stall limit gives the watchdog a short tick, and so lets it stop a job soon.
const Environment with_check{{"COPSE_CHECK", "1"}, {"COPSE_STALL_SECONDS", "1"}};

void check_call(observe::CallLog& log, const coll::Collective& call,
                std::string_view operator_name = "", Form form = Form::blocking) {
  observe::CallScope scope(log, {call.op, form, call.root}, nullptr);
  REQUIRE(scope.is_checked());
  scope.check(call, operator_name);
  scope.end(true);
}

// Sends 8 bytes to each of three ranks, and expects blocks with these offsets.
void check_alltoallv(observe::CallLog& log, const std::array<std::size_t, 4>& output_starts) {
  const std::array<std::size_t, 4> input_starts{0, 8, 16, 24};
  const std::vector<std::byte> input(input_starts.back());
  const std::vector<std::byte> output(output_starts.back());
  check_call(log, {.op = Op::alltoallv,
                   .bytes = 8,
                   .input = {input.data(), input.size()},
                   .output = {output.data(), output.size()},
                   .input_starts = input_starts.data(),
                   .output_starts = output_starts.data()});
}

// What a job prints as the check stops it. Its ranks never end by themselves.
std::string verdict_on(int ranks, const std::function<void(observe::CallLog&, int rank)>& calls) {
  const Folder folder;
  const std::string path = folder.write("errors", "");
  const auto rank_main = [&](const p2p::Bootstrap& job) -> int {
    const Descriptor errors(open(path.c_str(), O_WRONLY | O_APPEND));
    dup2(errors.number(), STDERR_FILENO);
    const runtime::Runtime runtime(job, Settings::load(with_check));
    observe::CallLog log(runtime.observer(), runtime.make_world_group(), 1);
    log.rename("solver");
    calls(log, job.rank);
    for (;;) pause();
  };
  const std::string outcome =
      error_of([&] { launch::run_local_job(ranks, rank_main, std::chrono::minutes(1)); });
  CHECK(outcome == Has{fmt::format("returned {}", observe::Watchdog::stop_status)});
  const std::string printed = read_file(path);
  CHECK(occurrences(printed, "COPSE_CHECK: the ranks disagree about a call on solver\n") == 1);
  return printed;
}

}  // namespace

TEST_CASE("the check lets ranks that agree run to their end") {
  on_runtimes(3, with_check, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    observe::CallLog log(runtime.observer(), world.group(), 1);
    check_call(log, {.op = Op::bcast, .root = 2, .bytes = 8});
    check_call(log, {.op = Op::allreduce, .bytes = 16}, "sum");
    check_alltoallv(log, {0, 8, 16, 24});
  });
}

TEST_CASE("the check of a nonblocking call does not wait for the other ranks") {
  on_runtimes(2, with_check, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    observe::CallLog log(runtime.observer(), world.group(), 1);
    if (world.rank() == 1) runtime.bootstrap().barrier();
    check_call(log, {.op = Op::barrier}, "", Form::nonblocking);
    if (world.rank() == 0) runtime.bootstrap().barrier();
  });
}

TEST_CASE("the check stops a job whose ranks differ in a root, and lists the odd rank first") {
  const std::string verdict = verdict_on(3, [](observe::CallLog& log, int rank) {
    check_call(log, {.op = Op::barrier});
    check_call(log, {.op = Op::bcast, .root = rank == 2 ? 1 : 0, .bytes = 8});
  });
  CHECK(verdict == Has{"\n  rank 2: bcast with root 1, 8 bytes"
                       "\n  ranks 0-1: bcast with root 0, 8 bytes\n"});
}

TEST_CASE("the check finds different operators in nonblocking calls that nobody waits for") {
  const std::string verdict = verdict_on(2, [](observe::CallLog& log, int rank) {
    check_call(log, {.op = Op::allreduce, .bytes = 8}, rank == 0 ? "sum" : "max",
               Form::nonblocking);
  });
  CHECK(verdict ==
        Has{"\n  rank 0: iallreduce, 8 bytes, sum\n  rank 1: iallreduce, 8 bytes, max\n"});
}

TEST_CASE("the check names the pair of ranks that disagree about a block's length") {
  const std::string verdict = verdict_on(3, [](observe::CallLog& log, int rank) {
    check_alltoallv(log, {0, 8, 16, rank == 1 ? 28U : 24U});
  });
  CHECK(verdict == Has{"\n  rank 2 sends 8 bytes to rank 1: alltoallv"
                       "\n  rank 1 expects 12 bytes from rank 2: alltoallv\n"});
}

TEST_CASE("the check finds a rank that has skipped a communicator's last call") {
  const std::string verdict = verdict_on(2, [](observe::CallLog& log, int rank) {
    rank == 0 ? check_call(log, {.op = Op::allgather, .bytes = 4}) : log.close();
  });
  CHECK(verdict == Has{"\n  rank 0: allgather, 4 bytes a block\n  rank 1: no further call"});
}

}  // namespace copse::test
