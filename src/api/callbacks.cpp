#include "api/callbacks.hpp"

#include <utility>

#include "coll/scheduler.hpp"

namespace copse::api {

void Callbacks::add(std::function<void()> callback) {
  const std::scoped_lock lock(mutex_);
  due_.push_back(std::move(callback));
  unfinished_.fetch_add(1, std::memory_order_relaxed);
  added_.fetch_add(1, std::memory_order_relaxed);
}

bool Callbacks::run() {
  if (unfinished() == 0 || is_running_here_) return false;
  const std::unique_lock running(running_mutex_, std::try_to_lock);
  if (!running) return false;
  {
    const std::scoped_lock lock(mutex_);
    running_.swap(due_);
  }
  const coll::Scheduler::Calling outside(nullptr);  // a callback may call the MPI
  is_running_here_ = true;
  for (std::function<void()>& callback : running_) {
    std::exchange(callback, {})();
    unfinished_.fetch_sub(1, std::memory_order_release);
  }
  is_running_here_ = false;
  const bool has_run = !running_.empty();
  running_.clear();
  return has_run;
}

void Callbacks::discard() {
  std::vector<std::function<void()>> dropped;
  const std::scoped_lock lock(mutex_);
  due_.swap(dropped);
  unfinished_.fetch_sub(dropped.size(), std::memory_order_release);
}

Error thrown_by(std::string_view callback) {
  return {Fault::callback, fmt::format("{} has thrown: {}", callback, Error::current().what())};
}

}  // namespace copse::api
