#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "observe/side_collectives.hpp"
#include "observe/stalls.hpp"
#include "observe/watchdog_messages.hpp"

namespace copse::observe {

// A thread that wakes a few times a second at most. It tells of stalls, answers other ranks'
// watchdogs, moves the exchanges, and saves the profile. It never calls the host runtime.
// Thread-safe, and there is at most one.
class Watchdog : Immovable {
 public:
  static constexpr int stop_status = 3;

  // `exchanges` is null if the ranks are not connected, and `save` if there is nothing to save.
  Watchdog(const Job& job, const CallTrackers& trackers, SideCollectives* exchanges,
           std::function<void()> save);
  ~Watchdog();

  // The caller may be a signal handler that has interrupted anything, so the thread does the
  // saving, and these wait for it only briefly.
  void save() {
    if (save_) order({});
  }
  // Other ranks are about to be killed, and get the time to save too.
  void save_before_abort();

  // Makes it look without rest for a while.
  void hurry();

  // Prints `message`, lets all ranks save, and ends their processes.
  [[noreturn]] void stop_job(std::string_view message);

 private:
  struct Order {
    bool tells_others = false;
    bool quits = false;
  };

  static void on_exit();
  void order(Order order);
  void run(const std::stop_token& stop);
  void look();
  void look_for_stall(Stalls& stalls);
  void serve(Order order);
  void read_notes(WatchdogMessages& notes);
  void save_now();
  [[noreturn]] void end_process();

  static inline std::atomic<Watchdog*> instance_{nullptr};  // released once it is whole

  pid_t process_;
  int ranks_;
  bool aborts_on_stall_;
  Seconds tick_;
  SideCollectives* exchanges_;
  std::function<void()> save_;
  std::atomic<Clock::time_point> hurry_until_{};  // orders nothing

  std::recursive_mutex work_mutex_;  // guards the next four. Whoever stops the job keeps it
  std::optional<WatchdogMessages> notes_;
  std::optional<Stalls> stalls_;
  Seconds save_interval_;
  std::chrono::time_point<Clock, Seconds> save_due_;

  std::mutex order_mutex_;
  std::condition_variable_any order_changed_;
  std::optional<Order> order_;  // until it has been served
  std::jthread thread_;
};

}  // namespace copse::observe
