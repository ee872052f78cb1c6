#include "observe/request_record.hpp"

#include <utility>

namespace copse::observe {
namespace {

// A program that polls would fill the trace with its tests.
constexpr std::chrono::microseconds shortest_traced_wait(5);

}  // namespace

RequestRecord::RequestRecord(std::shared_ptr<CallLog> log, const CallScope& scope)
    : log_(std::move(log)), details_(scope.details()), call_(log_->tracker().last()) {
  if (!is_persistent()) return;
  uncounted_time_ = QuickClock::now() - scope.began();
  own_tracker_.emplace(log_->tracker(), call_.number);
  call_.number = 0;
}

void RequestRecord::count_start(const std::optional<profile::Label>& label, Clock::time_point began,
                                Clock::duration time) {
  if (label) details_.label = *label;
  ++call_.number;
  tracker().enter(call_.kind, call_.site);
  tracker().leave(true);
  log_->count(details_, call_.site, 1, time + std::exchange(uncounted_time_, {}));
  log_->trace(details_, call_.site, began, began + time);
}

void RequestRecord::begin_waiting() { tracker().await(call_); }

void RequestRecord::end_waiting(Clock::time_point began, Clock::duration time) {
  tracker().end_waiting();
  if (call_.number == 0) return;  // it has never been started
  log_->count(details_, call_.site, 0, time);
  if (time >= shortest_traced_wait) log_->trace(details_, call_.site, began, began + time, true);
}

}  // namespace copse::observe
