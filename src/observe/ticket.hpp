#pragma once

#include <memory>
#include <optional>

#include "observe/logbook.hpp"

namespace copse::observe {

// What is noted about a nonblocking or persistent call after the call that made its request. Its
// time is that for which the program was held up. For one thread at a time, as its request is.
class Ticket : Pinned {
 public:
  // Of a visit to that logbook, which has been described and is about to end.
  Ticket(std::shared_ptr<Logbook> logbook, const Visit& visit);

  bool is_persistent() const { return account_.label.form == Form::persistent; }
  bool is_run_by_mpi() const { return account_.label.algorithm == "mpi"; }

  // `label` replaces the one that it was set up with.
  void count_start(const std::optional<profile::Label>& label, Clock::time_point began,
                   Clock::duration time);

  void begin_waiting();
  void end_waiting(Clock::time_point began, Clock::duration time);

 private:
  Presence& presence() { return own_presence_ ? *own_presence_ : logbook_->presence(); }

  std::shared_ptr<Logbook> logbook_;
  Account account_;
  Stay stay_;
  Clock::duration uncounted_time_{};
  // Ranks may start persistent calls in any order, so each is numbered on its own.
  std::optional<Presence> own_presence_;
};

}  // namespace copse::observe
