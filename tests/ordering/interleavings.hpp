// Runs the sides of a protocol as threads, one step at a time, in many orders.
//
// Nothing here orders one thread's memory accesses before another's, and ThreadSanitizer goes by
// the program's memory orders, not by the processor's. So under it, a protocol that lacks a release
// or an acquire shows a race, even on x86.
#pragma once

#include <doctest/doctest.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "base/immovable.hpp"
#include "base/waiting.hpp"

namespace copse::test {

// The threads take turns, and each keeps its turn until it must wait. But at a step that is listed
// in `delays`, the turn passes on first.
class Interleaving : Immovable {
 public:
  explicit Interleaving(std::vector<int> delays) : delays_(std::move(delays)) {}

  // Each thread calls `step` with its number, until that says that it is done.
  void run(int threads, const std::function<Progress(int thread)>& step) {
    std::vector<Stepper> steppers(threads);
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int thread = 0; thread < threads; ++thread)
      running.emplace_back([&, thread] { steppers[thread].serve([&] { return step(thread); }); });

    int unfinished = threads;
    for (int turn = 0, idle = 0; unfinished > 0 && idle < 10 * threads; ++steps_) {
      turn += static_cast<int>(std::ranges::count(delays_, steps_));
      while (steppers[turn % threads].is_done()) ++turn;
      const Progress progress = steppers[turn % threads].take_step();
      idle = progress == Progress::none ? idle + 1 : 0;
      if (progress == Progress::done) --unfinished;
      if (progress != Progress::some) ++turn;
    }
    for (Stepper& stepper : steppers) stepper.dismiss();
    running.clear();
    REQUIRE_MESSAGE(unfinished == 0, "the threads wait for each other");
  }

  int steps() const { return steps_; }

 private:
  // One relaxed word holds a command or the last step's outcome, so as to hide no race.
  class Stepper {
   public:
    void serve(auto step) {
      for (int word = 0; (word = word_.load(relaxed)) != leave; sched_yield()) {
        if (word == go) word_.store(static_cast<int>(step()), relaxed);
      }
    }

    Progress take_step() {
      word_.store(go, relaxed);
      while (word_.load(relaxed) == go) sched_yield();
      return outcome();
    }

    bool is_done() const { return outcome() == Progress::done; }
    void dismiss() { word_.store(leave, relaxed); }

   private:
    static constexpr int go = -1;
    static constexpr int leave = -2;
    static constexpr auto relaxed = std::memory_order_relaxed;

    Progress outcome() const { return static_cast<Progress>(word_.load(relaxed)); }

    std::atomic<int> word_{0};
  };

  std::vector<int> delays_;
  int steps_ = 0;
};

// Has `trial` run every interleaving with up to `most_delays` delays, after those in `delays`.
inline void explore(std::size_t most_delays, const std::function<void(Interleaving&)>& trial,
                    std::vector<int> delays = {}) {
  Interleaving interleaving(delays);
  {
    INFO(fmt::format("with delays at steps [{}]", fmt::join(delays, ", ")));
    trial(interleaving);
  }
  if (delays.size() == most_delays) return;
  delays.push_back(delays.empty() ? 0 : delays.back());
  for (; delays.back() < interleaving.steps(); ++delays.back()) explore(most_delays, trial, delays);
}

}  // namespace copse::test
