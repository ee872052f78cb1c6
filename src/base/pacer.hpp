#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/clock.hpp"

namespace copse {

// Says how many turns some other work is owed, at one for each period that has passed. It is asked
// after calls that take 100 ns, so while those come quickly it reads the time only at every fourth.
// Threads may share it. They can lose each other's updates, which only shifts a turn.
class Pacer {
 public:
  // A period is 20 to 30 microseconds. Where ranks share cores it is 64 times as long, and turns do
  // not add up, because an MPI then gives the core away in each turn.
  explicit Pacer(bool is_crowded)
      : period_bits_(is_crowded ? 22 : 16),
        most_turns_(is_crowded ? 1 : 8),
        period_(period_now()) {}

  int take_turns() {
    const int calls = calls_until_look_.load(std::memory_order_relaxed) - 1;
    calls_until_look_.store(calls, std::memory_order_relaxed);
    return calls > 0 ? 0 : look();
  }

  // The other work has just had a turn anyway, so nothing is owed for the time up to now.
  void note_turn() { has_had_turn_.store(true, std::memory_order_relaxed); }

 private:
  static constexpr int calls_between_looks = 4;

  // In ticks of about a third of a nanosecond.
  std::uint64_t period_now() const {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc() >> period_bits_;
#else
    return 3 * Clock::now().time_since_epoch() / std::chrono::nanoseconds(1) >> period_bits_;
#endif
  }

  int look() {
    const std::uint64_t now = period_now();
    const std::uint64_t periods = now - period_.load(std::memory_order_relaxed);
    const bool is_paid = has_had_turn_.load(std::memory_order_relaxed);
    period_.store(now, std::memory_order_relaxed);
    has_had_turn_.store(false, std::memory_order_relaxed);
    calls_until_look_.store(periods > 1 ? 1 : calls_between_looks, std::memory_order_relaxed);
    return is_paid ? 0 : static_cast<int>(std::min(periods, most_turns_));
  }

  int period_bits_;
  std::uint64_t most_turns_;
  // These order nothing.
  std::atomic<std::uint64_t> period_;
  std::atomic<int> calls_until_look_{1};
  std::atomic<bool> has_had_turn_{false};
};

}  // namespace copse
