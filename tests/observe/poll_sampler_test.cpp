#include "observe/poll_sampler.hpp"

#include "support/checks.hpp"

namespace copse::test {
namespace {

using namespace std::chrono_literals;

struct Polled {
  int timed = 0;
  std::uint64_t polls = 0;
  Seconds time{};
};

// Reading the clock adds 10 ns to a poll that is timed.
Polled poll_with_pauses(int count, Clock::duration pause, auto time_of) {
  observe::PollSampler sampler(10ns);
  Polled sum;
  Clock::time_point now;
  for (int i = 0; i < count; ++i) {
    const bool is_timed = !sampler.skips();
    const Clock::duration time = time_of(i, is_timed ? sum.timed : 0) + (is_timed ? 10ns : 0ns);
    now += pause + time;
    if (!is_timed) continue;
    const auto estimate = sampler.weigh(now, time);
    sum = {sum.timed + 1, sum.polls + estimate.polls, sum.time + estimate.time};
  }
  return sum;
}

}  // namespace

TEST_CASE("polls that are rare are all timed") {
  const Polled sum = poll_with_pauses(5'000, 50us, [](int, int) { return 30ns; });
  CHECK(sum.timed == 5'000);
  CHECK(sum.polls == 5'000);
}

TEST_CASE("a few samples give the time of a flood of polls, even of one with a period") {
  const Polled sum =
      poll_with_pauses(4'000'000, 60ns, [](int i, int) { return i % 2 == 0 ? 10ns : 50ns; });
  CHECK(sum.timed < 40'000);
  CHECK(sum.polls > 3'999'000);
  CHECK(sum.time / 30ns == doctest::Approx(4e6).epsilon(0.03));
}

TEST_CASE("an interrupted sample stands only for itself") {
  const Polled sum = poll_with_pauses(
      1'000'000, 60ns, [](int, int sample) { return sample == 2'000 ? 10'000'000ns : 30ns; });
  CHECK(sum.time.count() * 1e3 == doctest::Approx(30 + 10).epsilon(0.01));
}

}  // namespace copse::test
