#include "base/quick_clock.hpp"

#include <thread>

#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("the quick clock keeps pace with the steady one") {
  QuickClock::calibrate();
  const Clock::time_point before = Clock::now();
  const Clock::time_point began = QuickClock::now();
  std::this_thread::sleep_for(Seconds(0.1));
  const Seconds quick = QuickClock::now() - began;
  const Seconds around = Clock::now() - before;
  CHECK(quick.count() > 0.999 * 0.1);
  CHECK(quick.count() < 1.001 * around.count());
}

}  // namespace copse::test
