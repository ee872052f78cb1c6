// Finds the calls other than collectives that a rank has been in for too long, such as receives,
// and asks all ranks whom they wait for. A rank that has been asked leaves the report to the one
// that asks.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "observe/activity.hpp"
#include "observe/inquiry.hpp"

namespace copse::observe {

// Only the watchdog's thread uses this class.
class MessageStalls : Immovable {
 public:
  struct Stall {
    std::string report;
    // If not, some rank may still send. An idle server waits for that for as long as it takes.
    bool is_hopeless;
  };

  // As for Stalls.
  MessageStalls(Activity activity, WatchdogMessages& messages, Seconds limit, Seconds turn)
      : activity_(activity), messages_(messages), limit_(limit), turn_(turn) {}

  // Starts or advances an inquiry. A call is reported once, and again if it has become hopeless.
  std::optional<Stall> poll();

  void on_question(const WatchdogMessage& question);
  void on_answer(const WatchdogMessage& answer);

  bool is_asking() const { return inquiry_.has_value(); }

 private:
  using Time = Inquiry::Time;
  using CallId = decltype(ThreadCall::id);

  struct Watch {
    ThreadCall call;
    Time since;
    Time due;
    bool is_known = false;  // a rank has asked about it
    bool is_hopeless = false;
  };

  void update_watches(Time now);
  void postpone(Watch& watch, Time from) const;
  LongWaits own_waits(Time now) const;
  std::optional<Stall> conclude(const Inquiry& inquiry, Watch& watch, Time now) const;

  Activity activity_;
  WatchdogMessages& messages_;
  Seconds limit_;
  Seconds turn_;
  std::map<CallId, Watch> watches_;
  std::optional<Time> finishing_since_;
  std::optional<Inquiry> inquiry_;
  CallId asked_about_;
};

}  // namespace copse::observe
