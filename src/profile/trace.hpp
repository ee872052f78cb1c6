// A timeline of calls, in the Chrome trace format.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/immovable.hpp"
#include "profile/call_class.hpp"
#include "profile/label.hpp"
#include "profile/sites.hpp"

namespace copse::profile {

// One moment on this rank's clock, and on the job's.
struct ClockReading {
  Clock::time_point own;
  Clock::duration job{};
};

// One rank's calls, up to a limit. Thread-safe.
class Timeline : Immovable {
 public:
  struct Event {
    Label label{};
    const void* site;
    std::string communicator{};
    std::size_t bytes;
    Clock::time_point began;
    Clock::time_point ended;
    bool is_wait = false;  // a wait for a call that began earlier
    // Of a call that is no collective, in place of the label.
    const char* function = nullptr;
    CallClass call_class{};
    std::uint64_t polls = 0;  // 1 for a Test or an Iprobe. add() joins those of one loop
    int thread = 0;           // set by add()
  };

  explicit Timeline(std::size_t most_events) : most_events_(most_events) {}

  void add(Event event);

  // The text for TraceFile::add(). The two readings give this rank's clock offset and drift.
  std::string serialise(ClockReading first, ClockReading last) const;

 private:
  std::size_t most_events_;
  mutable std::mutex mutex_;
  std::deque<Event> events_;
  std::size_t dropped_ = 0;
};

// Joins the ranks' timelines.
class TraceFile : Immovable {
 public:
  void add(int rank, std::string_view timeline);

  std::string text() const;
  // Calls that came after their rank's limit.
  std::size_t dropped() const { return dropped_; }

 private:
  Symbols symbols_;
  std::string events_;
  std::size_t dropped_ = 0;
};

}  // namespace copse::profile
