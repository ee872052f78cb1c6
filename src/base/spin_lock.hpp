#pragma once

#include <atomic>

#include "base/waiting.hpp"

namespace copse {

// A mutex for sections that last nanoseconds. Its release is a plain store, whereas std::mutex's
// stalls until all earlier stores have reached the cores that read them.
class SpinLock {
 public:
  bool try_lock() {
    return !is_held_.load(std::memory_order_relaxed) &&
           !is_held_.exchange(true, std::memory_order_acquire);
  }
  void lock() {
    if (!try_lock()) contend();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  [[gnu::cold, gnu::noinline]] void contend() {
    Doorbell silent;
    for (Backoff backoff({.spin = true}, silent); !try_lock();) {
      if (!backoff.spin()) backoff.rest();
    }
  }

  std::atomic<bool> is_held_{false};  // a holder releases it, and the next acquires it
};

}  // namespace copse
