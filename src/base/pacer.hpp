#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.hpp"

namespace copse {

// Says how many turns some other work is owed, at one for every 20 to 30 microseconds. It is asked
// after calls that take 100 ns, so while those come quickly it reads the time only at every fourth.
class Pacer {
 public:
  int take_turns() { return --calls_until_look_ > 0 ? 0 : look(); }

 private:
  static constexpr int calls_between_looks = 4;
  static constexpr std::uint64_t most_turns = 8;

  static std::uint64_t period_now() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc() >> 16;
#else
    return Clock::now().time_since_epoch() / std::chrono::microseconds(25);
#endif
  }

  int look() {
    const std::uint64_t now = period_now();
    const auto turns = static_cast<int>(std::min(now - period_, most_turns));
    period_ = now;
    calls_until_look_ = turns > 1 ? 1 : calls_between_looks;
    return turns;
  }

  std::uint64_t period_ = period_now();
  int calls_until_look_ = 1;
};

}  // namespace copse
