// All that is recorded about the calls of one communicator.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/quick_clock.hpp"
#include "observe/check.hpp"
#include "observe/lateness.hpp"
#include "observe/observer.hpp"

namespace copse::observe {

// What is known about a call once its arguments have been read and its algorithm chosen.
struct CallDetails {
  profile::Label label;
  std::size_t bytes = 0;
  int ranks = 0;
  bool depends_on_all_ranks = false;  // see lateness.hpp
};

// Passes a communicator's calls to its tracker and, if the settings ask for them, to the profile,
// the trace and the check. For one thread at a time, as its communicator is.
class CallLog : Immovable {
 public:
  // For a communicator that has no context id yet, or will never have one.
  explicit CallLog(Observer& observer);
  CallLog(Observer& observer, const std::shared_ptr<const coll::Group>& group,
          std::uint64_t context)
      : CallLog(observer) {
    identify(group, context);
  }
  ~CallLog();

  // Gives the communicator's group and context id: at most once, and before the first call.
  void identify(const std::shared_ptr<const coll::Group>& group, std::uint64_t context);
  void rename(std::string name);
  // Takes this thread's current call for the one that has made the communicator.
  void note_origin();

  // Starts the last comparisons, after the communicator's last call. It waits for no other rank.
  void close();

  // The functions below serve CallScope and RequestRecord. The first five concern the current call.
  [[gnu::always_inline]] CallTracker& tracker() { return tracker_; }
  [[gnu::always_inline]] bool is_observed() const { return is_observed_; }
  [[gnu::always_inline]] bool is_checked() const { return check_ != nullptr; }
  void check(const coll::Collective& call, std::string_view operator_name);
  void record(const CallDetails& details, Clock::time_point began, bool has_succeeded) noexcept;

  // These two concern any call, and any thread may use them.
  void count(const CallDetails& details, const void* site, std::uint64_t calls,
             Clock::duration time);
  void trace(const CallDetails& details, const void* site, Clock::time_point began,
             Clock::time_point ended, bool is_wait = false);

 private:
  std::optional<int> awaited_in(const CallDetails& details) const;

  CallTracker tracker_;
  std::shared_ptr<const coll::Group> group_;  // only while observing
  Observer& observer_;
  bool is_observed_;
  std::shared_ptr<profile::Ledger> ledger_;  // null without a profile
  std::unique_ptr<Lateness> lateness_;
  std::unique_ptr<Check> check_;
};

// One call, from the moment that the program makes it until it returns.
class CallScope : Immovable {
 public:
  [[gnu::always_inline]] CallScope(CallLog& log, CallKind kind, const void* site) : log_(log) {
    log.tracker().enter(kind, site);
    if (log.is_observed()) began_ = QuickClock::now();
  }

  // An observed call must be given to describe(), whether copse or the MPI runs it.
  bool is_observed() const { return log_.is_observed(); }
  [[gnu::always_inline, gnu::flatten]] void describe(const CallDetails& details) {
    details_.emplace(details);
  }
  CallDetails details() const { return details_.value_or(CallDetails()); }
  Clock::time_point began() const { return began_; }

  // If is_checked(), a valid call goes to check() before it is run. The check may wait for the
  // other ranks, and may stop the job.
  bool is_checked() const { return log_.is_checked(); }
  void check(const coll::Collective& call, std::string_view operator_name) const {
    log_.check(call, operator_name);
  }

  [[gnu::always_inline]] void end(bool has_succeeded) {
    if (details_) log_.record(*details_, began_, has_succeeded);
    log_.tracker().leave(has_succeeded);
  }
  // Runs `work` and ends the call, which has succeeded unless `work` throws.
  void end_after(auto work) {
    try {
      work();
    } catch (...) {
      end(false);
      throw;
    }
    end(true);
  }

 private:
  CallLog& log_;
  Clock::time_point began_;
  std::optional<CallDetails> details_;
};

}  // namespace copse::observe
