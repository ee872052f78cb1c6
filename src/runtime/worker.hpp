#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "base/function_queue.hpp"
#include "base/machine.hpp"
#include "base/waiting.hpp"

namespace copse::runtime {

class ProgressEngine;

// The thread that makes progress in the background. Thread-safe.
//
// As a rule it stands by: it looks once a millisecond, and takes over while the program does not
// poll. Once engaged, it works whatever the program does. Either way it parks when there has been
// no work for a while, and it never runs a callback of the program's.
class Worker : Immovable {
 public:
  explicit Worker(ProgressEngine& engine);

  // Call it when there is new work. Only a thread that sleeps costs more than loads and stores.
  void alert() {
    is_needed_.store(true, std::memory_order_relaxed);
    if (is_parked_.load(std::memory_order_seq_cst)) wake();
    if (is_engaged()) doorbell_.ring();
  }

  // These nest. A core stays the worker's until the last one has ended.
  void engage(std::optional<int> core);
  void disengage();

  // For an engaged worker. Commands run in order, one at a time, and neither wait nor throw.
  void submit(FunctionQueue::Function command);
  // Returns once all that have been submitted have run, if need be on this thread.
  void flush() {
    if (commands_.unfinished() > 0) commands_.flush();
  }

  // Ends the thread, which never starts again.
  void stop();

 private:
  bool is_engaged() const { return engagements_.load(std::memory_order_relaxed) > 0; }
  void wake();
  void pin(int core);

  void run(const std::stop_token& stop);
  bool take_turn();
  bool is_needed_lately(Clock::time_point& last_need);
  void work(const std::stop_token& stop);
  void stand_by(const std::stop_token& stop);
  void take_over(const std::stop_token& stop, std::uint64_t turns);
  void park(const std::stop_token& stop);

  ProgressEngine& engine_;
  Doorbell& doorbell_;
  // These three order nothing.
  std::atomic<bool> is_needed_{false};  // since the last look
  std::atomic<int> engagements_{0};
  std::atomic<bool> is_pinned_{false};
  // The thread sets it before it looks for work under the engine's lock. So either it sees a new
  // task before it parks, or the task's starter sees it parked.
  std::atomic<bool> is_parked_{true};
  FunctionQueue commands_;
  std::mutex mutex_;  // guards the rest
  CoreSet cores_before_pinning_;
  bool has_stopped_ = false;
  std::condition_variable_any unparked_;
  std::jthread thread_;  // from the first alert on
};

}  // namespace copse::runtime
