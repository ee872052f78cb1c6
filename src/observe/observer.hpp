#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>

#include "base/output_file.hpp"
#include "observe/watchdog.hpp"
#include "profile/ledger.hpp"
#include "profile/parts.hpp"
#include "profile/trace.hpp"

namespace copse::observe {

class Logbook;

// All that one process notes about its collectives: the profile, the trace, the check and stalls.
// It outlives its logbooks. Thread-safe.
class Observer : Pinned {
 public:
  // Collective over the job. Throws alike on all ranks if a file cannot be written.
  explicit Observer(const coll::Engine& engine);

  // Of the profile and the trace. Each rank may pause on its own.
  void pause(bool is_paused) { profile_.pause(is_paused); }
  void save();
  void save_before_abort();

  // Collective over the job, after its last call. Only the functions below may follow.
  void finish();

  profile::Report own_report() const { return profile_.report(); }
  std::string own_timeline() const;

  // For rank 0, with all ranks' figures. Each says why if it cannot write its file.
  [[nodiscard]] bool publish(profile::Report report) const;
  void publish(const profile::TraceFile& trace) const;

  // Once the job's profile has been published.
  void remove_part() const;

 private:
  friend Logbook;

  void open_files();
  void start_watchdog();
  void save_part();

  const coll::Engine& engine_;
  bool is_observing_;
  std::optional<OutputFile> profile_file_;
  std::optional<OutputFile> trace_file_;
  std::optional<profile::Part> part_;
  bool has_failed_to_save_ = false;  // the watchdog's, as are the next two
  std::array<std::uint64_t, 3> saved_call_{};
  Clock::time_point saved_call_since_ = Clock::now();
  profile::Profile profile_;
  std::optional<profile::Timeline> timeline_;
  Clock::time_point epoch_ = Clock::now();
  profile::ClockReading first_reading_;
  profile::ClockReading last_reading_;
  Roster roster_;
  std::mutex mutex_;
  std::unordered_set<Logbook*> logbooks_;  // only while observing
  std::optional<Exchanges> exchanges_;     // unless the ranks are not connected
  std::optional<Watchdog> watchdog_;
};

}  // namespace copse::observe
