#pragma once

#include <atomic>
#include <optional>

#include "base/error.hpp"
#include "base/immovable.hpp"
#include "base/waiting.hpp"

namespace copse::runtime {

class Task;

// An operation that the program has started and will wait for: a collective, a halo exchange or a
// message. The shim's requests and the C++ API's derive from it. It must last until it is complete,
// and can then be started again.
class Request : Immovable {
 public:
  virtual ~Request() = default;

  // The output and the error are visible once this is true.
  bool is_complete() const { return is_complete_.load(std::memory_order_acquire); }
  // Of a request that is complete. Null if it has succeeded.
  const std::optional<Error>& error() const { return error_; }

 protected:
  // The progress engine's last use of the request, on any thread and outside all locks. An override
  // must see to it that mark_complete() is called.
  virtual void finish() noexcept { mark_complete(); }

  void mark_complete() { is_complete_.store(true, std::memory_order_release); }
  // Before the request is complete. The first error counts.
  void set_error(const Error& error) {
    if (!error_) error_ = error;
  }

 private:
  friend class ProgressEngine;

  std::atomic<bool> is_complete_{false};
  std::optional<Error> error_;
  Doorbell* doorbell_ = nullptr;
  Task* task_ = nullptr;  // while the progress engine has one for it, and under that engine's lock
};

}  // namespace copse::runtime
