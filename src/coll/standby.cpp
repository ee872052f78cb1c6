#include "coll/standby.hpp"

#include <algorithm>

#include "base/thread.hpp"

namespace copse::coll {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::microseconds tick = 1ms;
constexpr int ticks_before_parking = 100;
// The thread may share its core with a program that spins. If it yielded, it would lose a whole
// time slice, but after a sleep it runs at once.
constexpr std::chrono::microseconds shortest_nap = 20us;
constexpr int looks_before_napping = 16;

}  // namespace

void Standby::wake() {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable())
    thread_ = start_thread("copse-standby", [this](const std::stop_token& stop) { watch(stop); });
  is_parked_.store(false, std::memory_order_seq_cst);
  unparked_.notify_one();
}

void Standby::watch(const std::stop_token& stop) {
  for (int quiet_ticks = 0; !stop.stop_requested(); ++quiet_ticks) {
    const std::uint64_t turns = scheduler_.turns();
    std::this_thread::sleep_for(tick);
    take_over(stop, turns);
    if (is_needed_.exchange(false, std::memory_order_relaxed)) quiet_ticks = 0;
    if (quiet_ticks < ticks_before_parking) continue;
    park(stop);
    quiet_ticks = 0;
  }
}

// Until the program takes a turn again.
void Standby::take_over(const std::stop_token& stop, std::uint64_t turns) {
  std::chrono::microseconds nap = shortest_nap;
  int looks = 0;
  while (scheduler_.has_requests() && scheduler_.turns() == turns && !stop.stop_requested()) {
    const femode_t mode = arithmetic_.load(std::memory_order_relaxed);
    fesetmode(&mode);
    if (scheduler_.advance()) {
      nap = shortest_nap;
      looks = 0;
    } else if (++looks >= looks_before_napping) {
      std::this_thread::sleep_for(nap);
      nap = std::min(nap + nap / 4, tick);
    }
  }
}

void Standby::park(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  is_parked_.store(true, std::memory_order_seq_cst);
  if (scheduler_.has_requests()) is_parked_.store(false, std::memory_order_seq_cst);
  unparked_.wait(lock, stop, [&] { return !is_parked_.load(std::memory_order_relaxed); });
}

}  // namespace copse::coll
