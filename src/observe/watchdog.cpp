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
// A note may meet two sleeping watchdogs on its way.
constexpr int ticks_for_a_note = 3;
// Saves are frequent at first, so that even a job that dies at once leaves something.
constexpr Seconds first_save_interval = 250ms;
constexpr Seconds longest_save_interval = 4s;
constexpr Seconds patience_for_order = 3s;
// All ranks may abort at once, and each would tell each.
constexpr int most_ranks_told_of_abort = 256;

// A stall is then noticed within a twentieth of its limit, and an idle job is hardly ever woken.
Seconds tick_for(const Settings& settings) {
  const Seconds longest = settings.is_observing() ? 250ms : 1000ms;
  return settings.stall_limit > 0s ? std::clamp<Seconds>(settings.stall_limit / 20, 50ms, longest)
                                   : longest;
}

}  // namespace

Watchdog::Watchdog(const Job& job, const CallTrackers& trackers, SideCollectives* exchanges,
                   std::function<void()> save)
    : process_(getpid()),
      ranks_(job.ranks()),
      aborts_on_stall_(job.settings.aborts_on_stall),
      tick_(tick_for(job.settings)),
      exchanges_(exchanges),
      save_(std::move(save)),
      save_interval_(first_save_interval),
      save_due_(Clock::now() + save_interval_) {
  if (exchanges != nullptr) notes_.emplace(job);
  if (const Seconds limit = job.settings.stall_limit; notes_ && limit > 0s)
    stalls_.emplace(trackers, *notes_, limit, ticks_for_a_note * tick_);
  thread_ = start_thread("copse-watchdog", [this](const std::stop_token& stop) { run(stop); });
  instance_.store(this, std::memory_order_release);
  [[maybe_unused]] static const int once = std::atexit(on_exit);
}

Watchdog::~Watchdog() { instance_.store(nullptr, std::memory_order_relaxed); }

// The program has not finalised, and libraries are about to be torn down under the thread.
void Watchdog::on_exit() {
  Watchdog* const watchdog = instance_.load(std::memory_order_acquire);
  if (watchdog != nullptr) watchdog->order({.quits = true});
}

void Watchdog::order(Order order) {
  if (process_ != getpid()) return;  // a forked child has no such thread
  std::unique_lock lock(order_mutex_);
  const auto is_served = [&] { return !order_ || thread_.get_stop_token().stop_requested(); };
  order_changed_.wait_for(lock, patience_for_order, is_served);
  order_ = order;
  order_changed_.notify_all();
  order_changed_.wait_for(lock, patience_for_order, is_served);
}

void Watchdog::save_before_abort() {
  if (!save_) return;
  const bool tells_others =
      exchanges_ != nullptr && ranks_ > 1 && ranks_ <= most_ranks_told_of_abort;
  order({.tells_others = tells_others});
  if (tells_others) std::this_thread::sleep_for(ticks_for_a_note * tick_);
}

void Watchdog::hurry() {
  hurry_until_.store(std::chrono::time_point_cast<Clock::duration>(Clock::now() + hurry_time),
                     std::memory_order_relaxed);
}

void Watchdog::run(const std::stop_token& stop) {
  std::unique_lock lock(order_mutex_);
  while (!stop.stop_requested()) {
    const bool is_hurried = Clock::now() < hurry_until_.load(std::memory_order_relaxed);
    order_changed_.wait_for(lock, stop, is_hurried ? hurried_tick : tick_,
                            [&] { return order_.has_value(); });
    const std::optional<Order> order = order_;
    lock.unlock();
    try {
      if (order) serve(*order);
      if (!stop.stop_requested()) look();
    } catch (...) {
      notice(fmt::format("the watchdog has stopped: {}", Error::current().what()));
      thread_.request_stop();
    }
    lock.lock();
    if (order) order_.reset();
    order_changed_.notify_all();
  }
}

void Watchdog::serve(Order order) {
  const std::scoped_lock lock(work_mutex_);
  if (order.tells_others && notes_) {
    notes_->send_to_all(WatchdogMessage::Kind::save);
    hurry();
  }
  save_now();
  if (order.quits) thread_.request_stop();
}

void Watchdog::look() {
  if (exchanges_ != nullptr) exchanges_->poll();
  const std::scoped_lock lock(work_mutex_);
  if (notes_) read_notes(*notes_);
  if (Clock::now() >= save_due_) save_now();
  if (stalls_) look_for_stall(*stalls_);
}

void Watchdog::look_for_stall(Stalls& stalls) {
  const std::optional<std::string> stall = stalls.look();
  if (stalls.is_asking()) hurry();
  if (stall && aborts_on_stall_)
    stop_job(*stall + "\n  The job stops here, as COPSE_STALL_ABORT asks");
  if (stall) notice(*stall);
}

void Watchdog::read_notes(WatchdogMessages& notes) {
  while (const std::optional<WatchdogMessage> note = notes.receive()) {
    hurry();
    if (note->to != notes.rank()) continue;
    if (note->kind == WatchdogMessage::Kind::stop) end_process();
    if (note->kind == WatchdogMessage::Kind::save) save_now();
    if (note->kind == WatchdogMessage::Kind::question && stalls_) stalls_->answer(*note);
    if (note->kind == WatchdogMessage::Kind::answer && stalls_) stalls_->hear(*note);
  }
}

void Watchdog::save_now() {
  if (save_) save_();
  save_interval_ = std::min(2 * save_interval_, longest_save_interval);
  save_due_ = Clock::now() + save_interval_;
}

void Watchdog::stop_job(std::string_view message) {
  work_mutex_.lock();
  notice(message);
  if (notes_) notes_->send_to_all(WatchdogMessage::Kind::stop);
  end_process();
}

// The launcher kills all ranks as soon as one has ended, so each first gives the others time.
void Watchdog::end_process() {
  const auto end = Clock::now() + ticks_for_a_note * tick_;
  save_now();
  std::fflush(stdout);
  while (Clock::now() < end) {
    if (!notes_ || !notes_->receive()) std::this_thread::sleep_for(hurried_tick);
  }
  std::_Exit(stop_status);
}

}  // namespace copse::observe
