// Finds the calls that a rank has been in for too long, and asks all members where they are. Many
// ranks may be stuck in one call, so they take turns to ask, and the first silences the others.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "observe/watchdog_messages.hpp"

namespace copse::observe {

// For the watchdog's thread.
class Stalls : Immovable {
 public:
  // `turn` is long enough for a note to reach any rank.
  Stalls(const CallTrackers& trackers, WatchdogMessages& notes, Seconds limit, Seconds turn)
      : trackers_(trackers), notes_(notes), limit_(limit), turn_(turn) {}

  // Returns what to tell the user, once for each call.
  std::optional<std::string> look();

  void answer(const WatchdogMessage& question);
  void hear(const WatchdogMessage& answer);

  bool is_asking() const { return inquiry_.has_value(); }

 private:
  using Time = std::chrono::time_point<Clock, Seconds>;
  using CallKey = std::pair<std::uint64_t, std::uint64_t>;  // a tracker's serial, and a number

  struct Watch {
    Snapshot snapshot;
    Time since;
    Time due;
    bool is_told = false;
  };

  struct Inquiry {
    CallKey call;
    WatchdogMessage question;
    Time began;
    bool has_asked_again = false;
    std::map<int, std::optional<WatchdogMessage>> answers{};
  };

  void update_watches(Time now);
  void postpone(Watch& watch, Time from) const;
  void ask(const CallKey& call, const Watch& watch, Time now);
  std::optional<std::string> conclude(Inquiry& inquiry, Time now);
  bool yields_to(const WatchdogMessage& question);
  std::string own_doing() const;

  const CallTrackers& trackers_;
  WatchdogMessages& notes_;
  Seconds limit_;
  Seconds turn_;
  std::map<CallKey, Watch> watches_;
  std::uint64_t inquiries_ = 0;
  std::optional<Inquiry> inquiry_;
};

}  // namespace copse::observe
