#include "base/quick_clock.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <string>
#include <thread>

namespace copse {

Clock::time_point (*QuickClock::source_)() = Clock::now;
std::int64_t QuickClock::first_tick_ = 0;
double QuickClock::nanoseconds_per_tick_ = 0;

void QuickClock::replace(Clock::time_point (*source)()) {
  source_ = source;
  nanoseconds_per_tick_ = 0;
}

void QuickClock::calibrate() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  if (source != "tsc" || ticks() == 0) return;

  struct Reading {
    std::int64_t tick;
    Clock::time_point time;
    std::int64_t ticks_taken;
  };
  const auto least_disturbed = [] {
    std::array<Reading, 8> readings{};
    for (auto& [tick, time, ticks_taken] : readings) {
      tick = ticks();
      time = Clock::now();
      ticks_taken = ticks() - tick;
    }
    return std::ranges::min(readings, {}, &Reading::ticks_taken);
  };
  const Reading first = least_disturbed();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  const Reading last = least_disturbed();
  first_tick_ = first.tick;
  nanoseconds_per_tick_ = std::chrono::duration<double, std::nano>(last.time - first.time).count() /
                          static_cast<double>(last.tick - first.tick);
}

}  // namespace copse
