#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/error.hpp"

namespace copse {

// The error after which something has failed for good. Thread-safe.
class FirstError {
 public:
  void keep(const Error& cause) {
    std::call_once(once_, [&] {
      error_ = cause;
      is_set_.store(true, std::memory_order_release);
    });
  }

  bool is_set() const { return is_set_.load(std::memory_order_acquire); }
  void throw_if_any() const {
    if (is_set()) throw_it();
  }

 private:
  [[gnu::cold, gnu::noinline]] void throw_it() const {
    if (error_) throw Error(*error_);
  }

  std::atomic<bool> is_set_{false};  // released once error_ is set, which then never changes
  std::once_flag once_;
  std::optional<Error> error_;
};

}  // namespace copse
