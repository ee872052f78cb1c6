// A future's callback may start collectives, as those of DDP's PowerSGD hook do. It runs when its
// future is complete, which on each rank is at another point among the program's own calls. So that
// all ranks keep one order, a group's next collective first lets such callbacks run.
//
// PyTorch does not tell whether a future has callbacks, and a program whose futures have none may
// count on not waiting. So until a callback has made a call, a collective waits only for some
// seconds, and after that has once been in vain, not at all. A callback that has been overtaken is
// refused its calls.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>

#include "pytorch/timeout.hpp"

namespace copse::pytorch {

// Of one group. Thread-safe.
class CallbackOrder {
 public:
  using Ticket = std::uint64_t;

  // For a future that is not yet complete. `mark` later completes it, and so runs its callbacks.
  Ticket take_ticket();
  void run(Ticket ticket, const std::function<void()>& mark);

  // Before each collective. A callback waits only for futures that are newer than its own. Throws
  // if it has been overtaken. `timeout` is the group's, or zero for no limit.
  void await_turn(Milliseconds timeout);

 private:
  struct Running {
    const CallbackOrder* order;
    Ticket ticket;
  };

  static inline thread_local Running running_here_{};

  std::mutex mutex_;
  std::condition_variable closed_;
  std::set<Ticket> open_;  // less those that have been overtaken
  Ticket last_ticket_ = 0;
  bool do_callbacks_call_ = false;
  bool has_waited_in_vain_ = false;
};

}  // namespace copse::pytorch
