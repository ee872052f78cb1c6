#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "base/immovable.hpp"
#include "base/spin_lock.hpp"

namespace copse {

// Functions that run in order and one at a time, on whichever thread comes. Thread-safe.
class FunctionQueue : Immovable {
 public:
  using Function = std::function<void()>;

  // It must not throw. It may add others.
  void add(Function function) {
    const std::scoped_lock lock(mutex_);
    due_.push_back(std::move(function));
    unfinished_.fetch_add(1, std::memory_order_relaxed);
    added_.store(ever_added() + 1, std::memory_order_relaxed);
  }

  // Returns once all that have been added have run, if need be on this thread.
  void flush() {
    const std::scoped_lock running(running_mutex_);
    run_due();
  }

  // Runs those that are due, unless another thread is running some. True if there were any.
  bool try_run() {
    const std::unique_lock running(running_mutex_, std::try_to_lock);
    return running && run_due();
  }

  // Those that are due will never run.
  void discard() {
    std::vector<Function> dropped;
    const std::scoped_lock lock(mutex_);
    due_.swap(dropped);
    unfinished_.fetch_sub(dropped.size(), std::memory_order_release);
  }

  std::uint64_t ever_added() const { return added_.load(std::memory_order_relaxed); }
  // The one that is running counts. All that the others have done is visible after this.
  std::uint64_t unfinished() const { return unfinished_.load(std::memory_order_acquire); }

 private:
  bool run_due() {
    {
      const std::scoped_lock lock(mutex_);
      running_.swap(due_);
    }
    for (Function& function : running_) {
      std::exchange(function, {})();
      unfinished_.fetch_sub(1, std::memory_order_release);
    }
    const bool has_run = !running_.empty();
    running_.clear();
    return has_run;
  }

  std::atomic<std::uint64_t> added_{0};
  std::atomic<std::uint64_t> unfinished_{0};
  std::mutex running_mutex_;  // guards the next, and is taken before the other
  std::vector<Function> running_;
  SpinLock mutex_;
  std::vector<Function> due_;
};

}  // namespace copse
