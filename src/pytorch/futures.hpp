// PyTorch's futures only sleep while they wait, so something else must run copse's callbacks. While
// any future is open, one thread does. Completing a future runs the program's own callbacks, which
// may wait for another future. So each is completed by a thread that has nothing else to do, and
// there is always one more thread than there are such callbacks running.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "copse/runtime.hpp"

namespace copse::pytorch {

// Thread-safe. The one object and its threads last as long as the process.
class Futures {
 public:
  static Futures& get();

  // Each open() is followed by one complete(), whose function marks the future.
  void open(std::weak_ptr<const Runtime> runtime);
  void complete(std::function<void()> mark);

  // Before Python ends, since a thread that then asks for its lock is killed.
  void stop();

 private:
  Futures() = default;

  void add_thread_if_all_are_busy();
  [[noreturn]] void run();
  void mark_next(std::unique_lock<std::mutex>& lock);
  void serve(std::unique_lock<std::mutex>& lock);

  std::atomic<bool> has_news_{false};  // ends serve(), and orders nothing
  std::mutex mutex_;                   // guards the rest
  std::condition_variable changed_;
  std::weak_ptr<const Runtime> runtime_;
  std::deque<std::function<void()>> due_;
  int open_futures_ = 0;
  int threads_ = 0;
  int marking_threads_ = 0;
  bool is_serving_ = false;
  bool has_stopped_ = false;
};

}  // namespace copse::pytorch
