// PyTorch's futures only sleep while they wait, so something else must run copse's callbacks. While
// any future is open, one thread does. Completing a future runs the program's own callbacks, which
// may wait for another future. So each is completed by a thread that has nothing else to do, and
// there is always one more thread than there are such callbacks running.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "pytorch/work.hpp"

namespace copse::pytorch {

// Thread-safe. The one object and its threads last as long as the process.
class Futures {
 public:
  // Each open() is followed by one complete(), whose function marks the work's future.
  void open(c10::intrusive_ptr<Work> work);
  void complete(const Work& work, std::function<void()> mark);

  // Before Python ends, since a thread that then asks for its lock is killed.
  void stop();

 private:
  void add_thread_if_all_are_busy();
  [[noreturn]] void run();
  void mark_next(std::unique_lock<std::mutex>& lock);
  void serve(std::unique_lock<std::mutex>& lock);

  std::atomic<bool> has_news_{false};  // ends serve(), and orders nothing
  std::mutex mutex_;                   // guards the rest
  std::condition_variable changed_;
  std::deque<c10::intrusive_ptr<Work>> open_;  // the oldest first
  std::deque<std::function<void()>> due_;
  int threads_ = 0;
  int marking_threads_ = 0;
  bool is_serving_ = false;
  bool has_stopped_ = false;
};

}  // namespace copse::pytorch
