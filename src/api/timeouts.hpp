// The timeouts of collectives. No thread is set aside for them, and a call reads no clock. Instead,
// the program's threads look for overdue calls while they wait or poll.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/immovable.hpp"
#include "base/spin_lock.hpp"
#include "observe/call_tracker.hpp"

namespace copse::api {

class Comm;

// Thread-safe.
class Timeouts : Immovable {
  struct Watched {
    Comm* comm;
    observe::CallRecord call;
    Seconds timeout;
    std::optional<Clock::time_point> first_seen{};
    bool has_expired = false;
  };

 public:
  // While this lasts, a call is under way. `comm` outlives it.
  class Watch : Immovable {
   public:
    Watch(Comm& comm, const observe::CallRecord& call, Seconds timeout);
    ~Watch();

   private:
    Timeouts& timeouts_;
    std::list<Watched>::iterator entry_;
  };

  // Revokes the communicator of a call that is overdue, once it has asked which ranks are missing.
  void enforce() noexcept;

 private:
  void revoke_overdue(Clock::time_point now);

  std::atomic<Clock::time_point> next_look_{Clock::time_point::max()};  // orders nothing
  SpinLock mutex_;
  std::list<Watched> watched_;  // the oldest first
};

// Names a call, and the ranks that have not come to it. Asking them takes a second or so, or 8 if
// one is stopped.
std::string describe_delay(Comm& comm, const observe::CallRecord& call);

}  // namespace copse::api
