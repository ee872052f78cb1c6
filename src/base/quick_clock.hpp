// For the durations of calls. It reads the processor's counter where the kernel trusts that, which
// is quicker than Clock. It has an epoch and a rate of its own, so the two must not be mixed.
#pragma once

#include <cstdint>

#include "base/clock.hpp"

namespace copse {

class QuickClock {
 public:
  // Takes 2 ms. It is due before any other thread reads this clock, which until then is Clock.
  static void calibrate();

  // For tests, which control the time through `source`. It is due after calibrate(), and while no
  // other thread reads this clock.
  static void replace(Clock::time_point (*source)());

  [[gnu::always_inline]] static Clock::time_point now() {
    if (nanoseconds_per_tick_ == 0) return source_();
    const double nanoseconds = static_cast<double>(ticks() - first_tick_) * nanoseconds_per_tick_;
    return Clock::time_point(std::chrono::nanoseconds(static_cast<std::int64_t>(nanoseconds)));
  }

 private:
  [[gnu::always_inline]] static std::int64_t ticks() {
#ifdef __x86_64__
    return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
    return 0;
#endif
  }

  static Clock::time_point (*source_)();  // where the counter is not used
  static std::int64_t first_tick_;
  static double nanoseconds_per_tick_;
};

}  // namespace copse
