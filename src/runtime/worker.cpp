#include "runtime/worker.hpp"

#include <algorithm>
#include <utility>

#include "base/thread.hpp"
#include "runtime/progress_engine.hpp"

namespace copse::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::microseconds tick = 1ms;
constexpr auto quiet_before_parking = 100ms;
// The thread may share its core with a program that spins. If it yielded, it would lose a whole
// time slice, but after a sleep it runs at once.
constexpr std::chrono::microseconds shortest_nap = 20us;
constexpr int looks_before_napping = 16;

}  // namespace

Worker::Worker(ProgressEngine& engine) : engine_(engine), doorbell_(engine.doorbell()) {}

void Worker::wake() {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable() && !has_stopped_)
    thread_ = start_thread("copse-worker", [this](const std::stop_token& stop) { run(stop); });
  is_parked_.store(false, std::memory_order_seq_cst);
  unparked_.notify_one();
}

void Worker::stop() {
  std::unique_lock lock(mutex_);
  has_stopped_ = true;
  const std::jthread ending = std::move(thread_);
  lock.unlock();
}

void Worker::engage(std::optional<int> core) {
  alert();
  const std::scoped_lock lock(mutex_);
  if (core) pin(*core);
  engagements_.fetch_add(1, std::memory_order_relaxed);
}

void Worker::pin(int core) {
  const CoreSet before = allowed_cores();
  if (core < 0 || std::cmp_greater_equal(core, before.size()) ||
      !bind_thread(thread_, CoreSet().set(core))) {
    fail(Fault::argument, "the worker cannot run on core {}: this process has no such core", core);
  }
  if (!is_pinned_.exchange(true, std::memory_order_relaxed)) cores_before_pinning_ = before;
}

void Worker::disengage() {
  flush();
  const std::scoped_lock lock(mutex_);
  if (engagements_.fetch_sub(1, std::memory_order_relaxed) == 1 &&
      is_pinned_.exchange(false, std::memory_order_relaxed)) {
    bind_thread(thread_, cores_before_pinning_);
  }
}

void Worker::submit(FunctionQueue::Function command) {
  commands_.add(std::move(command));
  alert();
}

// The rest runs on the thread.

void Worker::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    is_engaged() ? work(stop) : stand_by(stop);
    park(stop);
  }
}

bool Worker::take_turn() {
  const bool has_commands = commands_.unfinished() > 0;
  if (has_commands) commands_.flush();
  return engine_.advance() || has_commands;
}

bool Worker::is_needed_lately(Clock::time_point& last_need) {
  if (is_needed_.exchange(false, std::memory_order_relaxed) || engine_.has_work())
    last_need = Clock::now();
  return Clock::now() - last_need < quiet_before_parking;
}

void Worker::work(const std::stop_token& stop) {
  Clock::time_point last_need = Clock::now();
  for (Backoff backoff({.spin = true}, doorbell_); is_engaged() && !stop.stop_requested();) {
    if (take_turn()) {
      backoff.reset();
    } else if (!backoff.spin()) {
      if (!is_needed_lately(last_need)) return;
      is_pinned_.load(std::memory_order_relaxed) ? backoff.rest() : backoff.doze();
    }
  }
}

void Worker::stand_by(const std::stop_token& stop) {
  Clock::time_point last_need = Clock::now();
  while (!is_engaged() && !stop.stop_requested() && is_needed_lately(last_need)) {
    const std::uint64_t turns = engine_.turns();
    std::this_thread::sleep_for(tick);
    take_over(stop, turns);
  }
}

// Until the program takes a turn again.
void Worker::take_over(const std::stop_token& stop, std::uint64_t turns) {
  std::chrono::microseconds nap = shortest_nap;
  int looks = 0;
  while (engine_.has_work() && engine_.turns() == turns && !is_engaged() &&
         !stop.stop_requested()) {
    if (take_turn()) {
      nap = shortest_nap;
      looks = 0;
    } else if (++looks >= looks_before_napping) {
      std::this_thread::sleep_for(nap);
      nap = std::min(nap + nap / 4, tick);
    }
  }
}

void Worker::park(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  is_parked_.store(true, std::memory_order_seq_cst);
  if (engine_.has_work()) is_parked_.store(false, std::memory_order_seq_cst);
  unparked_.wait(lock, stop, [&] { return !is_parked_.load(std::memory_order_relaxed); });
}

}  // namespace copse::runtime
