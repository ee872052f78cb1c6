#pragma once

#include <memory>
#include <optional>

#include "observe/call_log.hpp"

namespace copse::observe {

// What is recorded about a nonblocking or persistent call after the call that made its request. Its
// time is that for which the program was held up. For one thread at a time, as its request is.
class RequestRecord : Immovable {
 public:
  // `scope` is the call that makes the request. It is on `log`, has been described, and is about to
  // end.
  RequestRecord(std::shared_ptr<CallLog> log, const CallScope& scope);

  bool is_persistent() const { return details_.label.form == Form::persistent; }
  bool is_run_by_mpi() const { return details_.label.algorithm == "mpi"; }

  // Counts one start of a persistent call. `label`, if given, replaces the label of its set-up.
  void count_start(const std::optional<profile::Label>& label, Clock::time_point began,
                   Clock::duration time);

  void begin_waiting();
  void end_waiting(Clock::time_point began, Clock::duration time);

 private:
  CallTracker& tracker() { return own_tracker_ ? *own_tracker_ : log_->tracker(); }

  std::shared_ptr<CallLog> log_;
  CallDetails details_;
  CallRecord call_;
  Clock::duration uncounted_time_{};
  // Ranks may start persistent calls in any order, so each is numbered on its own.
  std::optional<CallTracker> own_tracker_;
};

}  // namespace copse::observe
