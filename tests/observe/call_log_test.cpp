#include "observe/call_log.hpp"

#include "observe/request_record.hpp"
#include "profile/report.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

const Environment with_profile{{"COPSE_PROFILE", "1"}};

profile::Block counted_by(const runtime::Runtime& runtime) {
  return profile::total(runtime.observer().own_report().operations);
}

}  // namespace

TEST_CASE("calls that are made while the profile is paused are not counted") {
  on_runtimes(1, with_profile, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    observe::CallLog log(runtime.observer(), world.group(), 1);
    for (const std::size_t bytes : {1, 20, 300}) {
      runtime.observer().pause(bytes == 20);
      observe::CallScope scope(log, {Op::bcast}, nullptr);
      scope.describe({{Op::bcast, "shm"}, bytes, 1});
      scope.end(true);
    }
    CHECK(counted_by(runtime).calls == 2);
    CHECK(counted_by(runtime).bytes == 1 + 300);
  });
}

TEST_CASE("a persistent call counts once for each start, and its waits add only time") {
  on_runtimes(1, with_profile, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    const auto log = std::make_shared<observe::CallLog>(runtime.observer(), world.group(), 1);
    observe::CallScope scope(*log, {Op::bcast, Form::persistent}, nullptr);
    scope.describe({{.op = Op::bcast, .algorithm = "shm", .form = Form::persistent}, 8, 1});
    observe::RequestRecord request(log, scope);
    scope.end(true);
    CHECK(counted_by(runtime).calls == 0);

    for (int i = 0; i < 3; ++i) request.count_start({}, Clock::now(), std::chrono::seconds(1));
    const double before_wait = counted_by(runtime).seconds;
    request.begin_waiting();
    request.end_waiting(Clock::now(), std::chrono::seconds(5));
    CHECK(counted_by(runtime).calls == 3);
    CHECK(counted_by(runtime).seconds - before_wait == doctest::Approx(5));
    CHECK(log->tracker().last().number == 1);
  });
}

}  // namespace copse::test
