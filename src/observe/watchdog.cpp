#include "observe/watchdog.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/log.hpp"
#include "base/thread.hpp"

namespace copse::observe {
namespace {

using namespace std::chrono_literals;

constexpr Seconds hurried_tick = 2ms;
constexpr Seconds hurry_time = 2s;
// A message may meet two sleeping watchdogs on its way.
constexpr int ticks_for_a_message = 3;
// Saves are frequent at first, so that even a job that dies at once leaves something.
constexpr Seconds first_save_interval = 250ms;
constexpr Seconds longest_save_interval = 4s;
constexpr Seconds command_timeout = 3s;
// All ranks may abort at once, and each would tell each.
constexpr int most_ranks_told_of_abort = 256;

// A stall is then noticed within a twentieth of its limit, and an idle job is hardly ever woken.
Seconds tick_for(const Settings& settings) {
  const Seconds longest = settings.is_observing() ? 250ms : 1000ms;
  return settings.stall_limit > 0s ? std::clamp<Seconds>(settings.stall_limit / 20, 50ms, longest)
                                   : longest;
}

}  // namespace

Watchdog::Watchdog(const Job& job, Activity activity, SideCollectives* side_collectives,
                   std::function<void()> save)
    : process_(getpid()),
      ranks_(job.ranks()),
      aborts_on_stall_(job.settings.aborts_on_stall),
      tick_(tick_for(job.settings)),
      side_collectives_(side_collectives),
      save_(std::move(save)),
      save_interval_(first_save_interval),
      save_due_(Clock::now() + save_interval_) {
  if (side_collectives != nullptr) messages_.emplace(job);
  if (const Seconds limit = job.settings.stall_limit; messages_ && limit > 0s) {
    stalls_.emplace(activity, *messages_, limit, ticks_for_a_message * tick_);
    if (activity.threads != nullptr)
      message_stalls_.emplace(activity, *messages_, limit, ticks_for_a_message * tick_);
  }
  thread_ = start_thread("copse-watchdog", [this](const std::stop_token& stop) { run(stop); });
  instance_.store(this, std::memory_order_release);
  [[maybe_unused]] static const int once = std::atexit(on_exit);
}

Watchdog::~Watchdog() { instance_.store(nullptr, std::memory_order_relaxed); }

// The program has not finalised, and libraries are about to be torn down under the thread.
void Watchdog::on_exit() {
  Watchdog* const watchdog = instance_.load(std::memory_order_acquire);
  if (watchdog != nullptr) watchdog->submit({.quits = true});
}

void Watchdog::submit(Command command) {
  if (process_ != getpid()) return;  // a forked child has no such thread
  std::unique_lock lock(command_mutex_);
  const auto is_served = [&] { return !command_ || thread_.get_stop_token().stop_requested(); };
  command_changed_.wait_for(lock, command_timeout, is_served);
  command_ = command;
  command_changed_.notify_all();
  command_changed_.wait_for(lock, command_timeout, is_served);
}

void Watchdog::save_before_abort() {
  if (!save_) return;
  const bool tells_others =
      side_collectives_ != nullptr && ranks_ > 1 && ranks_ <= most_ranks_told_of_abort;
  submit({.tells_others = tells_others});
  if (tells_others) std::this_thread::sleep_for(ticks_for_a_message * tick_);
}

void Watchdog::hurry() {
  hurry_until_.store(std::chrono::time_point_cast<Clock::duration>(Clock::now() + hurry_time),
                     std::memory_order_relaxed);
}

void Watchdog::run(const std::stop_token& stop) {
  std::unique_lock lock(command_mutex_);
  while (!stop.stop_requested()) {
    const bool is_hurried = Clock::now() < hurry_until_.load(std::memory_order_relaxed);
    command_changed_.wait_for(lock, stop, is_hurried ? hurried_tick : tick_,
                              [&] { return command_.has_value(); });
    const std::optional<Command> command = command_;
    lock.unlock();
    try {
      if (command) serve(*command);
      if (!stop.stop_requested()) poll();
    } catch (...) {
      notice(fmt::format("the watchdog has stopped: {}", Error::current().what()));
      thread_.request_stop();
    }
    lock.lock();
    if (command) command_.reset();
    command_changed_.notify_all();
  }
}

void Watchdog::serve(Command command) {
  const std::scoped_lock lock(work_mutex_);
  if (command.tells_others && messages_) {
    messages_->send_to_all(WatchdogMessage::Kind::save);
    hurry();
  }
  save_now();
  if (command.quits) thread_.request_stop();
}

void Watchdog::poll() {
  if (side_collectives_ != nullptr) side_collectives_->poll();
  const std::scoped_lock lock(work_mutex_);
  if (messages_) read_messages(*messages_);
  if (Clock::now() >= save_due_) save_now();
  if (stalls_) poll_stalls(*stalls_);
  if (message_stalls_) poll_stalls(*message_stalls_);
}

void Watchdog::poll_stalls(Stalls& stalls) {
  const std::optional<std::string> stall = stalls.poll();
  if (stalls.is_asking()) hurry();
  if (stall) report_stall(*stall, true);
}

void Watchdog::poll_stalls(MessageStalls& stalls) {
  const std::optional<MessageStalls::Stall> stall = stalls.poll();
  if (stalls.is_asking()) hurry();
  if (stall) report_stall(stall->report, stall->is_hopeless);
}

void Watchdog::report_stall(const std::string& report, bool may_abort) {
  if (may_abort && aborts_on_stall_)
    stop_job(report + "\n  The job stops here, as COPSE_STALL_ABORT asks");
  notice(report);
}

void Watchdog::read_messages(WatchdogMessages& messages) {
  while (const std::optional<WatchdogMessage> message = messages.receive()) {
    hurry();
    if (message->to != messages.rank()) continue;
    handle(*message);
  }
}

void Watchdog::handle(const WatchdogMessage& message) {
  switch (message.kind) {
    case WatchdogMessage::Kind::stop: end_process();
    case WatchdogMessage::Kind::save: return save_now();
    case WatchdogMessage::Kind::question:
    case WatchdogMessage::Kind::roll_call:
      if (stalls_) stalls_->on_question(message);
      return;
    case WatchdogMessage::Kind::question_of_waits:
      if (message_stalls_) message_stalls_->on_question(message);
      return;
    case WatchdogMessage::Kind::answer:
      if (stalls_) stalls_->on_answer(message);
      if (message_stalls_) message_stalls_->on_answer(message);
      if (roll_call_) roll_call_->take(message);
  }
}

std::string Watchdog::call_roll(std::span<const int> ranks, std::uint64_t context,
                                const CallRecord& call, const std::function<bool()>& is_moot) {
  const std::scoped_lock lock(work_mutex_);
  if (!messages_ || !stalls_) return {};  // no rank would answer
  WatchdogMessages& messages = *messages_;
  const WatchdogMessage question = question_about(WatchdogMessage::Kind::roll_call, context, call);
  Inquiry& inquiry = roll_call_.emplace(messages, question, ranks);
  for (; !inquiry.is_over(); std::this_thread::sleep_for(hurried_tick)) {
    if (is_moot()) return {};
    read_messages(messages);
  }
  return describe_others(inquiry, call);
}

void Watchdog::save_now() {
  if (save_) save_();
  save_interval_ = std::min(2 * save_interval_, longest_save_interval);
  save_due_ = Clock::now() + save_interval_;
}

void Watchdog::stop_job(std::string_view message) {
  work_mutex_.lock();
  notice(message);
  if (messages_) messages_->send_to_all(WatchdogMessage::Kind::stop);
  end_process();
}

// The launcher kills all ranks as soon as one has ended, so each first gives the others time.
void Watchdog::end_process() {
  const auto end = Clock::now() + ticks_for_a_message * tick_;
  save_now();
  std::fflush(stdout);
  while (Clock::now() < end) {
    if (!messages_ || !messages_->receive()) std::this_thread::sleep_for(hurried_tick);
  }
  std::_Exit(stop_status);
}

}  // namespace copse::observe
