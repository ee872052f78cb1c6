#include "base/waiting.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace copse {
namespace {

using namespace std::chrono_literals;

// About the cost of a few context switches, so that yielding never dominates a wait.
constexpr auto yield_after = 10us;
// On a core of its own, a yield only delays the MPI's next turn, which one-sided calls wait for
// (bench/sweep fetches).
constexpr std::uint64_t rests_per_yield = 16;
// Far longer than any network's latency, so that a steady stream of calls never sleeps. Where ranks
// share cores it grows with their number. Waking them all makes a call ten times slower, and so
// long that they would fall asleep again in each (bench/race -n 48).
constexpr auto sleep_after = 2ms;
// Neither the network nor the MPI rings a doorbell, so this bounds their delay.
constexpr timespec longest_sleep{.tv_sec = 0, .tv_nsec = 200'000};

}  // namespace

void Doorbell::sleep() { syscall(SYS_futex, &armed_, FUTEX_WAIT, 1, &longest_sleep); }

void Doorbell::wake() {
  armed_.store(0, std::memory_order_relaxed);
  syscall(SYS_futex, &armed_, FUTEX_WAKE, INT_MAX);
}

void Backoff::rest() {
  const Clock::time_point now = Clock::now();
  if (idle_since_ == Clock::time_point{}) idle_since_ = now;
  ++rests_;
  const Clock::duration idle = now - idle_since_;
  const bool may_sleep = policy_.sleep && idle >= sleep_after * policy_.ranks_per_core;
  if (may_sleep) return doze();
  if (!policy_.spin || (idle >= yield_after && rests_ % rests_per_yield == 0)) sched_yield();
}

void Backoff::doze() {
  if (armed_) {
    doorbell_.sleep();
  } else {
    doorbell_.arm();
  }
  armed_ = !armed_;
}

}  // namespace copse
