// Finds the collectives that a rank has been in for too long, and asks all members where they are.
// Many ranks may be stuck in one call, so they take turns to ask, and the first silences the
// others.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "observe/activity.hpp"
#include "observe/inquiry.hpp"

namespace copse::observe {

// Asks a rank where it is, relative to `call` on the communicator with that `context`.
WatchdogMessage question_about(WatchdogMessage::Kind kind, std::uint64_t context,
                               const CallRecord& call);

// Lines on the ranks that an inquiry about `call` has not found in it. Empty if there is nothing to
// tell: a wait may also be for requests that are no collectives.
std::string describe_others(const Inquiry& inquiry, const CallRecord& call);

// Used only under the watchdog's lock.
class Stalls : Immovable {
 public:
  // A call is overdue after `limit`. `turn` must be long enough for a message to reach any rank.
  Stalls(Activity activity, WatchdogMessages& messages, Seconds limit, Seconds turn)
      : activity_(activity), messages_(messages), limit_(limit), turn_(turn) {}

  // Starts or advances a query. Returns the report of a stall, at most once for each call.
  std::optional<std::string> poll();

  void on_question(const WatchdogMessage& question);
  void on_answer(const WatchdogMessage& answer);

  bool is_asking() const { return query_.has_value(); }

 private:
  using Time = Inquiry::Time;
  // A tracker's serial, and a call number.
  using CallKey = std::pair<std::uint64_t, std::uint64_t>;

  struct Watch {
    Snapshot snapshot;
    Time since;
    Time due;
    bool is_reported = false;
  };

  struct Query {
    CallKey call;
    Inquiry inquiry;
  };

  void update_watches(Time now);
  void postpone(Watch& watch, Time from) const;
  void ask(const CallKey& call, const Watch& watch);
  std::optional<std::string> conclude(Query& query, Time now);
  bool yields_to(const WatchdogMessage& question);

  Activity activity_;
  WatchdogMessages& messages_;
  Seconds limit_;
  Seconds turn_;
  std::map<CallKey, Watch> watches_;
  std::optional<Query> query_;
};

}  // namespace copse::observe
