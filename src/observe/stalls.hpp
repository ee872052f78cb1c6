// Finds the calls that a rank has been in for too long, and asks all members where they are. Many
// ranks may be stuck in one call, so they take turns to ask, and the first silences the others.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "observe/notes.hpp"

namespace copse::observe {

// For the watchdog's thread.
class Stalls : Pinned {
 public:
  // `turn` is long enough for a note to reach any rank.
  Stalls(const Roster& roster, Notes& notes, Seconds limit, Seconds turn)
      : roster_(roster), notes_(notes), limit_(limit), turn_(turn) {}

  // Returns what to tell the user, once for each call.
  std::optional<std::string> look();

  void answer(const Note& question);
  void hear(const Note& answer);

  bool is_asking() const { return inquiry_.has_value(); }

 private:
  using Time = std::chrono::time_point<Clock, Seconds>;
  using CallKey = std::pair<std::uint64_t, std::uint64_t>;  // a presence's serial, and a number

  struct Watch {
    Sighting sighting;
    Time since;
    Time due;
    bool is_told = false;
  };

  struct Inquiry {
    CallKey call;
    Note question;
    Time began;
    bool has_asked_again = false;
    std::map<int, std::optional<Note>> answers{};
  };

  void update_watches(Time now);
  void postpone(Watch& watch, Time from) const;
  void ask(const CallKey& call, const Watch& watch, Time now);
  std::optional<std::string> conclude(Inquiry& inquiry, Time now);
  bool yields_to(const Note& question);
  std::string own_doing() const;

  const Roster& roster_;
  Notes& notes_;
  Seconds limit_;
  Seconds turn_;
  std::map<CallKey, Watch> watches_;
  std::uint64_t inquiries_ = 0;
  std::optional<Inquiry> inquiry_;
};

}  // namespace copse::observe
