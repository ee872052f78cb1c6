#include "base/pacer.hpp"

#include <doctest/doctest.h>

namespace copse::test {
namespace {

struct SetClock {
  static std::uint64_t now() { return ticks; }
  static inline std::uint64_t ticks = 0;
};

constexpr std::uint64_t usual_period = 1 << 16;

// During 1,024 usual periods of short calls. `ticks_of` is given the number of a turn.
int turns_taken(bool is_crowded, auto ticks_of) {
  Pacer<SetClock> pacer(is_crowded);
  int turns = 0;
  for (const std::uint64_t end = SetClock::ticks + 1024 * usual_period; SetClock::ticks < end;) {
    SetClock::ticks += 500;
    pacer.catch_up([&] { SetClock::ticks += ticks_of(turns++); });
  }
  return turns;
}

auto about(int turns) { return doctest::Approx(turns).epsilon(0.04); }

}  // namespace

TEST_CASE("turns that are always slow come less often, but not those that have work to do") {
  CHECK(turns_taken(false, [](int) { return 300; }) == about(1024));
  CHECK(turns_taken(false, [](int) { return 3000; }) == about(128));
  CHECK(turns_taken(false, [](int) { return 30'000; }) == about(64));
  CHECK(turns_taken(false, [](int turn) { return turn == 0 ? 300 : 30'000; }) == about(1024));
}

TEST_CASE("where ranks share cores, turns are rare however quick they are") {
  CHECK(turns_taken(true, [](int) { return 300; }) == 16);
}

}  // namespace copse::test
