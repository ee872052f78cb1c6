#include "observe/poll_sampler.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/quick_clock.hpp"
#include "copse/arithmetic.hpp"

namespace copse::observe {
namespace {

// A program with fewer polls than this has them counted exactly.
constexpr std::uint64_t exact_polls = 1000;
// A timed poll costs under 1% of this (bench/profiler).
constexpr std::chrono::microseconds between_samples(20);
constexpr std::int64_t longest_mean_run = 512;

}  // namespace

PollSampler PollSampler::for_this_clock() {
  std::array<Clock::duration, 31> readings{};
  for (Clock::duration& reading : readings) {
    const Clock::time_point began = QuickClock::now();
    reading = QuickClock::now() - began;
  }
  std::ranges::sort(readings);
  return PollSampler(readings[readings.size() / 2]);
}

// A poll that was interrupted must not stand for others, so a run takes no longer than has passed.
PollSampler::Estimate PollSampler::weigh(Clock::time_point ended, Clock::duration time) {
  const Clock::duration passed = std::max(ended - std::exchange(last_ended_, ended), time);
  const Clock::duration others = (run_ - 1) * std::max(time - reading_, Clock::duration());
  const Estimate estimate{static_cast<std::uint64_t>(run_), std::min(time + others, passed)};
  if (is_sampling_ && ++samples_ > exact_polls) {
    const std::int64_t mean = std::clamp<std::int64_t>(
        run_ * between_samples / std::max(passed, Clock::duration(1)), 1, longest_mean_run);
    run_ = (mean + 1) / 2 + static_cast<std::int64_t>(mix(samples_, 0) % mean);
  }
  left_to_skip_ = run_ - 1;
  return estimate;
}

}  // namespace copse::observe
