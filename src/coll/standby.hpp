#pragma once

#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "coll/scheduler.hpp"

namespace copse::coll {

// A thread that advances requests while the program does not. It looks once a millisecond for as
// long as requests are recent, and then parks. It never calls the host runtime. Thread-safe.
class Standby : Pinned {
 public:
  explicit Standby(Scheduler& scheduler) : scheduler_(scheduler) {}

  // Call it after starting a request. Only a parked thread costs more than a few loads and stores.
  void alert() {
    femode_t mode{};
    fegetmode(&mode);
    arithmetic_.store(mode, std::memory_order_relaxed);
    is_needed_.store(true, std::memory_order_relaxed);
    if (is_parked_.load(std::memory_order_seq_cst)) wake();
  }

 private:
  void wake();
  void watch(const std::stop_token& stop);
  void take_over(const std::stop_token& stop, std::uint64_t turns);
  void park(const std::stop_token& stop);

  Scheduler& scheduler_;
  // The program's rounding, or a rank whose thread folds would get other bits than the rest.
  std::atomic<femode_t> arithmetic_{};
  std::atomic<bool> is_needed_{false};  // since the last look; it orders nothing
  // Sequentially consistent with the scheduler's count of requests: either the thread sees a new
  // request before it parks, or the request's starter sees it parked.
  std::atomic<bool> is_parked_{true};
  std::mutex mutex_;
  std::condition_variable_any unparked_;
  std::jthread thread_;  // from the first alert on
};

}  // namespace copse::coll
