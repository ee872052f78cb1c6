#pragma once

#include <cstdint>

#include "base/clock.hpp"

namespace copse::observe {

// Reading the clock takes longer than a Test that finds nothing, and a program may make millions of
// those a second. So while polls come that fast, one in each run of a random length is timed, and
// stands for all of them.
class PollSampler {
 public:
  // It times every poll.
  PollSampler() = default;
  // For durations by QuickClock.
  static PollSampler for_this_clock();
  // `reading` is the part of any duration that is the clock's own.
  explicit PollSampler(Clock::duration reading) : is_sampling_(true), reading_(reading) {}

  bool skips() { return --left_to_skip_ >= 0; }

  struct Estimate {
    std::uint64_t polls;
    Clock::duration time;
  };
  // For a poll that was not skipped, and those that were before it.
  Estimate weigh(Clock::time_point ended, Clock::duration time);

 private:
  std::int64_t left_to_skip_ = 0;
  bool is_sampling_ = false;
  Clock::duration reading_{};
  std::int64_t run_ = 1;
  std::uint64_t samples_ = 0;
  Clock::time_point last_ended_;
};

}  // namespace copse::observe
