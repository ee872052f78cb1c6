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
// Far longer than any network's latency, so that a steady stream of calls never sleeps.
constexpr auto sleep_after = 2ms;
// Where ranks share cores, the kernel may go on passing over the rank that is awaited for as long
// as the others only yield. But at 100us, waking sleepers slows long calls by 20% (bench/race).
constexpr auto crowded_sleep_after = 1ms;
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
  const Clock::duration idle = now - idle_since_;
  if (policy_.spin && idle < yield_after) return;
  if (!policy_.sleep || idle < (policy_.spin ? sleep_after : crowded_sleep_after)) {
    sched_yield();
    return;
  }
  doze();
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
