#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>

#include "base/output_file.hpp"
#include "observe/thread_log.hpp"
#include "observe/watchdog.hpp"
#include "profile/ledger.hpp"
#include "profile/parts.hpp"
#include "profile/trace.hpp"

namespace copse::observe {

class CallLog;

// All that one process records about its calls: the profile, the trace, the check and stalls.
// It outlives its call logs. Thread-safe.
class Observer : Immovable {
 public:
  // The output files, which only rank 0 opens.
  struct Files {
    // Throws a setting fault if a file that the settings name cannot be written.
    static Files open(const Settings& settings);

    std::optional<OutputFile> profile;
    std::optional<OutputFile> trace;
  };

  // Collective over the job if there is a trace, and otherwise local.
  Observer(Job job, Files files);

  // Null unless calls are observed in an MPI program.
  ThreadLogs* thread_logs() { return thread_logs_.get(); }

  // Pauses or resumes the profile and the trace. Each rank may pause on its own.
  void pause(bool is_paused) { profile_.pause(is_paused); }
  void save();
  void save_before_abort();

  // See Watchdog. Empty if stalls are not watched.
  std::string call_roll(std::span<const int> ranks, std::uint64_t context, const CallRecord& call,
                        const std::function<bool()>& is_moot) {
    return watchdog_ ? watchdog_->call_roll(ranks, context, call, is_moot) : "";
  }

  // Collective over the job, after its last call. Only the functions below may follow.
  void finish();

  profile::Report own_report() const { return profile_.report(); }
  std::string own_timeline() const;

  // Rank 0 calls these with all ranks' figures. Each prints the reason if it cannot write its file.
  [[nodiscard]] bool publish(profile::Report report) const;
  void publish(const profile::TraceFile& trace) const;

  // Deletes this rank's partial profile, once the whole job's has been published.
  void remove_part() const;

 private:
  friend CallLog;

  void start_watchdog();
  void save_part();
  void note_last_call(profile::Rank& own);

  Job job_;
  bool is_observing_;
  Files files_;
  std::optional<profile::Part> part_;
  bool has_failed_to_save_ = false;  // only the watchdog uses this and the next two
  std::array<std::uint64_t, 3> saved_call_{};
  Clock::time_point saved_call_since_ = Clock::now();
  profile::Profile profile_;
  std::optional<profile::Timeline> timeline_;
  Clock::time_point epoch_ = Clock::now();
  profile::ClockReading first_reading_;
  profile::ClockReading last_reading_;
  CallTrackers trackers_;
  std::unique_ptr<ThreadLogs> thread_logs_;
  std::mutex mutex_;
  std::unordered_set<CallLog*> logs_;  // only while observing
  // Empty if there is nothing to watch, or no connection to another rank.
  std::optional<SideCollectives> side_collectives_;
  std::optional<Watchdog> watchdog_;
};

}  // namespace copse::observe
