// Stall reports without a watchdog's thread: the test polls, and an active call is overdue at once.
#include "observe/stalls.hpp"

#include "base/machine.hpp"
#include "observe/observed_job.hpp"
#include "support/checks.hpp"
#include "support/placements.hpp"

namespace copse::test {
namespace {

// One rank, with one communicator named "solver".
struct StallTrial {
  StallTrial(const observe::Job& observed, const GroupPointer& group, Seconds limit = {})
      : job(observed), messages(observed), stalls({trackers}, messages, limit, Seconds(0)) {
    tracker.identify(group, 77);
    tracker.rename("solver");
  }

  void enter(Op op, int root = 0) { tracker.enter({op, Form::blocking, root}, nullptr); }
  void pass(Op op) {
    enter(op);
    tracker.leave(true);
  }

  // Collective. Each rank that `asks` starts a query, and returns its report or an empty string.
  std::string query(bool asks) {
    job.bootstrap.barrier();
    std::optional<std::string> report;
    if (asks) {
      stalls.poll();
      CHECK(stalls.is_asking());
      job.wait_until([&] {
        serve();
        report = stalls.poll();
        return !stalls.is_asking();
      });
    }
    job.bootstrap.barrier([&] { serve(); });
    return report.value_or("");
  }

  void serve() {
    while (const std::optional<observe::WatchdogMessage> message = messages.receive()) {
      message->kind == observe::WatchdogMessage::Kind::question ? stalls.on_question(*message)
                                                                : stalls.on_answer(*message);
    }
  }

  const observe::Job& job;
  observe::CallTrackers trackers;
  observe::CallTracker tracker{trackers};
  observe::WatchdogMessages messages;
  observe::Stalls stalls;
};

}  // namespace

TEST_CASE("a stall report names the ranks that are missing or in another call, and comes once") {
  on_observed_jobs(4, [](const observe::Job& job, const GroupPointer& world) {
    StallTrial trial(job, world);
    trial.pass(Op::barrier);
    if (job.rank() != 2) trial.enter(Op::bcast, job.rank() == 3 ? 0 : 1);
    const std::string report = trial.query(job.rank() == 0);
    if (job.rank() != 0) return;
    CHECK(report == Has{"stall: rank 0 has been in bcast with root 1 on solver at "});
    CHECK(report == Has{fmt::format("It is call 2 on these 4 ranks"
                                    "\n  not arrived: rank 2 on {0}: in no collective, after "
                                    "barrier on solver at an unknown place"
                                    "\n  in another call: rank 3 on {0}: in bcast with root 0 on "
                                    "solver at an unknown place",
                                    host_name())});
    CHECK(occurrences(report, "\n") == 2);
    trial.stalls.poll();
    CHECK_FALSE(trial.stalls.is_asking());
  });
}

TEST_CASE("a missing rank says whether it is finalising, or stuck on another communicator") {
  on_observed_jobs(3, [](const observe::Job& job, const GroupPointer& world) {
    StallTrial trial(job, world);
    observe::CallTracker other(trial.trackers);
    other.rename("rows");
    if (job.rank() == 0) trial.enter(Op::barrier);
    if (job.rank() == 1) trial.trackers.note_finishing();
    if (job.rank() == 2) other.enter({Op::allreduce}, nullptr);
    const std::string report = trial.query(job.rank() == 0);
    if (job.rank() != 0) return;
    CHECK(report == Has{fmt::format("not arrived: rank 1 on {}: in MPI_Finalize, and there has "
                                    "been none before",
                                    host_name())});
    CHECK(report ==
          Has{fmt::format("not arrived: rank 2 on {}: in allreduce on rows", host_name())});
  });
}

TEST_CASE("if no rank is missing, a stall report lists those that have gone on") {
  on_observed_jobs(4, [](const observe::Job& job, const GroupPointer& world) {
    StallTrial trial(job, world);
    job.rank() < 2 ? trial.enter(Op::allreduce) : trial.pass(Op::allreduce);
    const std::string report = trial.query(job.rank() == 0);
    if (job.rank() != 0) return;
    CHECK(report ==
          Has{"ranks\n  gone on: ranks 2-3: in no collective, after allreduce on solver"});
    CHECK(report == Has{"\n  No rank is missing."});
  });
}

TEST_CASE("a wait for a request is a stall only if some rank has not started that call") {
  for (const bool has_peer_started : {false, true}) {
    on_observed_jobs(2, [&](const observe::Job& job, const GroupPointer& world) {
      StallTrial trial(job, world);
      if (job.rank() == 0 || has_peer_started) trial.pass(Op::allreduce);
      if (job.rank() == 0) trial.tracker.await(trial.tracker.last());
      const std::string report = trial.query(job.rank() == 0);
      if (job.rank() != 0) return;
      CHECK(report.empty() == has_peer_started);
      if (!has_peer_started) CHECK(report == Has{"stall: rank 0 has waited for allreduce"});
    });
  }
}

TEST_CASE("of two ranks that ask about one call at once, only the lower reports") {
  on_observed_jobs(2, [](const observe::Job& job, const GroupPointer& world) {
    StallTrial trial(job, world);
    trial.enter(Op::barrier);
    CHECK(trial.query(true).empty() == (job.rank() == 1));
  });
}

TEST_CASE("no rank is asked about a call within its limit, or about a communicator of one") {
  on_observed_jobs(2, [](const observe::Job& job, const GroupPointer& world) {
    const auto asks = [&](const GroupPointer& group, Seconds limit) {
      StallTrial trial(job, group, limit);
      trial.enter(Op::barrier);
      trial.stalls.poll();
      return trial.stalls.is_asking();
    };
    const auto alone =
        std::make_shared<const coll::Group>(job.placement, std::vector{job.rank()}, job.selector);
    CHECK_FALSE(asks(world, std::chrono::hours(1)));
    CHECK_FALSE(asks(alone, Seconds(0)));
  });
}

TEST_CASE("a watchdog's message to another node goes through that node's first rank") {
  on_observed_jobs(3, [](const observe::Job& job, const GroupPointer&) {
    const p2p::Placement machines = place(job.rank(), {7, 8, 8});
    observe::WatchdogMessages messages(placed_as(job, machines));
    if (job.rank() == 0) return messages.send({.query = 42}, messages.usual_way(2), 2);
    std::optional<observe::WatchdogMessage> message;
    job.wait_until([&] { return (message = messages.receive()).has_value(); });
    const observe::WatchdogMessage received = message.value_or(observe::WatchdogMessage());
    CHECK(received.query == 42);
    CHECK(std::vector{received.from, received.via, received.to} == std::vector{0, 1, 2});
  });
}

}  // namespace copse::test
