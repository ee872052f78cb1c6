#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>

#include "base/clock.hpp"

namespace copse {

// In ticks of about a third of a nanosecond.
struct TickClock {
  static std::uint64_t now() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 3 * Clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
#endif
  }
};

// Gives some other work a turn for each period that has passed. It is asked after calls that take
// 100 ns, so while those come quickly it reads the time only at every fourth. Threads may share it.
// They can lose each other's updates, which only shifts a turn.
//
// A period is 20 to 30 microseconds. If even the quickest turn is slow, as where it polls sockets,
// a period is over a hundred turns long, and up to 16 times the usual (bench/race --nodes 2). Where
// ranks share cores it is 64 times the usual and turns do not add up, because an MPI then gives the
// core away in each turn.
template <class Ticks = TickClock>
class Pacer {
 public:
  explicit Pacer(bool is_crowded)
      : is_crowded_(is_crowded), period_bits_(is_crowded ? usual_bits + 6 : usual_bits + 4) {}

  void catch_up(auto take_turn) {
    const int calls = calls_until_look_.load(std::memory_order_relaxed) - 1;
    calls_until_look_.store(calls, std::memory_order_relaxed);
    if (calls > 0) return;
    for (int turns = owed_turns(); turns > 0; --turns) time(take_turn);
  }

  // The other work has just had a turn anyway, so nothing is owed for the time up to now.
  void note_turn() { has_had_turn_.store(true, std::memory_order_relaxed); }

 private:
  static constexpr int calls_between_looks = 4;
  static constexpr int usual_bits = 16;

  int owed_turns() {
    const int bits = period_bits_.load(std::memory_order_relaxed);
    const std::uint64_t now = Ticks::now();
    const std::uint64_t passed =
        (now >> bits) - (last_look_.load(std::memory_order_relaxed) >> bits);
    const bool is_paid = has_had_turn_.load(std::memory_order_relaxed);
    last_look_.store(now, std::memory_order_relaxed);
    has_had_turn_.store(false, std::memory_order_relaxed);
    calls_until_look_.store(passed > 1 ? 1 : calls_between_looks, std::memory_order_relaxed);
    return is_paid ? 0 : static_cast<int>(std::min<std::uint64_t>(passed, is_crowded_ ? 1 : 8));
  }

  [[gnu::noinline]] void time(auto take_turn) {
    const std::uint64_t began = Ticks::now();
    take_turn();
    const int bits =
        std::max(static_cast<int>(std::bit_width(Ticks::now() - began)) + 7, usual_bits);
    if (!is_crowded_ && bits < period_bits_.load(std::memory_order_relaxed))
      period_bits_.store(bits, std::memory_order_relaxed);
  }

  bool is_crowded_;
  // These order nothing.
  std::atomic<int> period_bits_;
  std::atomic<std::uint64_t> last_look_{Ticks::now()};
  std::atomic<int> calls_until_look_{1};
  std::atomic<bool> has_had_turn_{false};
};

}  // namespace copse
