#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include "observe/message_stalls.hpp"
#include "observe/side_collectives.hpp"
#include "observe/stalls.hpp"
#include "observe/watchdog_messages.hpp"

namespace copse::observe {

// A thread that wakes a few times a second at most. It reports stalls, answers other ranks'
// watchdogs, polls the side collectives, and saves the profile. It never calls the host runtime.
// Thread-safe, and there is at most one.
class Watchdog : Immovable {
 public:
  static constexpr int stop_status = 3;

  // `side_collectives` is null if the ranks are not connected, and `save` if there is nothing to
  // save.
  Watchdog(const Job& job, Activity activity, SideCollectives* side_collectives,
           std::function<void()> save);
  ~Watchdog();

  // Saves this rank's profile. The caller may be a signal handler that has interrupted anything, so
  // the watchdog's thread does the saving, and the caller waits for it only briefly.
  void save() {
    if (save_) submit({});
  }
  // As save(), and gives the other ranks, which are about to be killed, the time to save too.
  void save_before_abort();

  // Makes the thread poll at short intervals for a while.
  void hurry();

  // Asks `ranks` where they are, and returns lines on those that are not in `call`. It waits for
  // their answers, unless `is_moot` comes true.
  std::string call_roll(std::span<const int> ranks, std::uint64_t context, const CallRecord& call,
                        const std::function<bool()>& is_moot);

  // Prints `message`, lets all ranks save, and ends their processes.
  [[noreturn]] void stop_job(std::string_view message);

 private:
  struct Command {
    bool tells_others = false;
    bool quits = false;
  };

  static void on_exit();
  void submit(Command command);
  void run(const std::stop_token& stop);
  void poll();
  void poll_stalls(Stalls& stalls);
  void poll_stalls(MessageStalls& stalls);
  void report_stall(const std::string& report, bool may_abort);
  void serve(Command command);
  void read_messages(WatchdogMessages& messages);
  void handle(const WatchdogMessage& message);
  void save_now();
  [[noreturn]] void end_process();

  static inline std::atomic<Watchdog*> instance_{nullptr};  // released once it is constructed

  pid_t process_;
  int ranks_;
  bool aborts_on_stall_;
  Seconds tick_;
  SideCollectives* side_collectives_;
  std::function<void()> save_;
  std::atomic<Clock::time_point> hurry_until_{};  // orders nothing

  std::recursive_mutex work_mutex_;  // guards the next six. Whoever stops the job keeps it
  std::optional<WatchdogMessages> messages_;
  std::optional<Stalls> stalls_;
  std::optional<MessageStalls> message_stalls_;
  std::optional<Inquiry> roll_call_;
  Seconds save_interval_;
  std::chrono::time_point<Clock, Seconds> save_due_;

  std::mutex command_mutex_;
  std::condition_variable_any command_changed_;
  std::optional<Command> command_;  // until it has been served
  std::jthread thread_;
};

}  // namespace copse::observe
