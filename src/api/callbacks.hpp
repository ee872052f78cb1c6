#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/pinned.hpp"
#include "copse/error.hpp"

namespace copse::api {

// The notifiers and handlers that are due. They run in order and one at a time, on whichever thread
// of the program's comes. Thread-safe.
class Callbacks : Pinned {
 public:
  // It must not throw.
  void add(std::function<void()> callback);

  // Those that are due now. It does nothing while one is running, on any thread.
  bool run();

  // Those that are due will never run.
  void discard();

  static bool is_running_here() { return is_running_here_; }

  std::uint64_t ever_added() const { return added_.load(std::memory_order_relaxed); }
  // The one that is running counts. All that the others have done is visible after this.
  std::uint64_t unfinished() const { return unfinished_.load(std::memory_order_acquire); }

 private:
  static inline constinit thread_local bool is_running_here_ = false;

  std::atomic<std::uint64_t> added_{0};
  std::atomic<std::uint64_t> unfinished_{0};
  std::mutex running_mutex_;  // guards the next, and is taken before the other
  std::vector<std::function<void()>> running_;
  std::mutex mutex_;
  std::vector<std::function<void()>> due_;
};

// Of the exception that a program's callback has just thrown.
Error thrown_by(std::string_view callback);

}  // namespace copse::api
