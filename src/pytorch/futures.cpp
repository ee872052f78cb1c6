#include "pytorch/futures.hpp"

#include <c10/util/thread_name.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace copse::pytorch {

void Futures::open(c10::intrusive_ptr<Work> work) {
  const std::scoped_lock lock(mutex_);
  TORCH_CHECK_WITH(DistBackendError, !has_stopped_, "copse has no futures once Python is ending");
  add_thread_if_all_are_busy();
  open_.push_back(std::move(work));
  if (!is_serving_) changed_.notify_one();
}

// The caller has a reference to the work, so this is not its end.
void Futures::complete(const Work& work, std::function<void()> mark) {
  const std::scoped_lock lock(mutex_);
  open_.erase(std::ranges::find(open_, &work, &c10::intrusive_ptr<Work>::get));
  due_.push_back(std::move(mark));
  has_news_.store(true, std::memory_order_relaxed);
  if (!is_serving_) changed_.notify_one();
}

void Futures::stop() {
  constexpr std::chrono::seconds patience(1);
  std::unique_lock lock(mutex_);
  has_stopped_ = true;
  has_news_.store(true, std::memory_order_relaxed);
  changed_.wait_for(lock, patience, [&] { return marking_threads_ == 0 && !is_serving_; });
}

void Futures::add_thread_if_all_are_busy() {
  if (marking_threads_ < threads_) return;
  std::thread([this] { run(); }).detach();
  ++threads_;
}

void Futures::run() {
  c10::setThreadName("copse-futures");
  for (std::unique_lock lock(mutex_);;) {
    if (!has_stopped_ && !due_.empty()) {
      mark_next(lock);
    } else if (!has_stopped_ && !open_.empty() && !is_serving_) {
      serve(lock);
    } else {
      changed_.wait(lock);
    }
  }
}

// The function may hold tensors, whose end needs Python's lock. So it too ends outside the mutex.
void Futures::mark_next(std::unique_lock<std::mutex>& lock) {
  std::function<void()> mark = std::move(due_.front());
  due_.pop_front();
  ++marking_threads_;
  add_thread_if_all_are_busy();
  if (!due_.empty() || !open_.empty()) changed_.notify_one();
  lock.unlock();
  std::exchange(mark, {})();
  lock.lock();
  --marking_threads_;
  if (has_stopped_) changed_.notify_all();
}

void Futures::serve(std::unique_lock<std::mutex>& lock) {
  c10::intrusive_ptr<Work> oldest = open_.front();
  is_serving_ = true;
  has_news_.store(false, std::memory_order_relaxed);
  lock.unlock();
  oldest->serve_until([&] { return has_news_.load(std::memory_order_relaxed); });
  oldest.reset();
  lock.lock();
  is_serving_ = false;
  if (has_stopped_) changed_.notify_all();
}

}  // namespace copse::pytorch
