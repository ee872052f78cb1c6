#include "observe/call_tracker.hpp"

#include "support/checks.hpp"

namespace copse::test {
namespace {

using observe::CallRecord;
using observe::CallTracker;
using observe::CallTrackers;

void make_barriers(CallTracker& tracker, int count) {
  for (int i = 0; i < count; ++i) {
    tracker.enter({Op::barrier}, nullptr);
    tracker.leave(true);
  }
}

}  // namespace

TEST_CASE("calls are numbered from 1, and a call is active only until it returns") {
  CallTrackers trackers;
  CallTracker tracker(trackers);
  CHECK_FALSE(trackers.latest().has_value());
  make_barriers(tracker, 2);

  const observe::CallKind kind{Op::bcast, Form::nonblocking, 3};
  const void* const site = &trackers;
  tracker.enter(kind, site);
  const std::vector<observe::Snapshot> active = trackers.active_calls();
  REQUIRE(active.size() == 1);
  CHECK(active[0].call.number == 3);
  CHECK(active[0].call.kind == kind);
  CHECK(active[0].call.site == site);
  CHECK(active[0].call.state == CallRecord::State::inside);

  tracker.leave(true);
  CHECK(trackers.active_calls().empty());
  CHECK(tracker.last().number == 3);
  CHECK(tracker.last().state == CallRecord::State::over);
}

TEST_CASE("a call that fails gives its number to the next") {
  CallTrackers trackers;
  CallTracker tracker(trackers);
  make_barriers(tracker, 4);
  tracker.enter({Op::bcast}, nullptr);
  tracker.leave(false);
  CHECK_FALSE(tracker.is_in_call());
  make_barriers(tracker, 1);
  CHECK(tracker.last().number == 5);
}

TEST_CASE("a call that an error handler makes within a failing call counts once") {
  CallTrackers trackers;
  CallTracker tracker(trackers);
  tracker.enter({Op::bcast}, nullptr);
  make_barriers(tracker, 1);
  tracker.leave(false);
  CHECK_FALSE(tracker.is_in_call());
  CHECK(tracker.last().number == 1);
}

TEST_CASE("of the requests in one wait, the latest call is the active one") {
  CallTrackers trackers;
  CallTracker tracker(trackers);
  make_barriers(tracker, 4);
  for (const std::uint64_t number : {1, 3, 2}) tracker.await({.number = number});
  const std::vector<observe::Snapshot> active = trackers.active_calls();
  REQUIRE(active.size() == 1);
  CHECK(active[0].call.number == 3);
  CHECK(active[0].call.state == CallRecord::State::awaited);
  CHECK(active[0].waits == 3);
  tracker.end_waiting();
  CHECK(trackers.active_calls().empty());
}

TEST_CASE("the latest call is an active one if there is any, and outlasts its communicator") {
  CallTrackers trackers;
  const auto latest = [&] { return trackers.latest().value_or(observe::Snapshot()); };
  CallTracker stuck(trackers);
  stuck.rename("stuck");
  stuck.enter({Op::bcast}, nullptr);
  {
    CallTracker freed(trackers);
    freed.rename("freed");
    make_barriers(freed, 2);
    CHECK(latest().communicator() == "stuck");
    stuck.leave(true);
    CHECK(latest().communicator() == "freed");
  }
  CHECK(latest().communicator() == "freed");
  CHECK(latest().call.number == 2);
}

TEST_CASE("a context's last call is found while communicators are freed in any order") {
  CallTrackers trackers;
  std::array<std::optional<CallTracker>, 5> communicators;
  for (std::size_t context = 0; context < communicators.size(); ++context) {
    CallTracker& tracker = communicators.at(context).emplace(trackers);
    tracker.identify(nullptr, context);
    make_barriers(tracker, 10 + static_cast<int>(context));
  }
  for (const int freed : {1, 4, 0, 3, 2}) {
    communicators.at(freed).reset();
    for (std::size_t context = 0; context < communicators.size(); ++context)
      CHECK(trackers.last_on(context).number == 10 + context);
  }
  CHECK(trackers.last_on(communicators.size()).number == 0);
}

TEST_CASE("a communicator goes by its given name, or else by its context id") {
  CallTrackers trackers;
  CallTracker tracker(trackers);
  CHECK(tracker.name() == "others");
  tracker.identify(nullptr, 0x00c0ffee'12345678);
  CHECK(tracker.name() == "#00c0ffee");
  tracker.rename("rows");
  CHECK(tracker.name() == "rows");
}

TEST_CASE("each persistent call has a context of its own, which is the same on all ranks") {
  constexpr std::uint64_t parent_context = 7;
  const auto context_of = [](std::uint64_t call_number) {
    CallTrackers trackers;
    CallTracker parent(trackers);
    parent.identify(nullptr, parent_context);
    parent.rename("rows");
    CallTracker starts(parent, call_number);
    make_barriers(starts, 1);
    CHECK(starts.name() == "rows");
    CHECK(parent.last().number == 0);
    return trackers.latest().value().context.value();
  };
  const std::uint64_t first = context_of(1);
  CHECK(first != parent_context);
  CHECK(context_of(1) == first);
  CHECK(context_of(2) != first);
}

}  // namespace copse::test
