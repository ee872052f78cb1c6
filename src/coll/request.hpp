#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "base/pinned.hpp"
#include "base/quick_clock.hpp"
#include "base/waiting.hpp"
#include "coll/chore.hpp"
#include "copse/op.hpp"

namespace copse::coll {

class Scheduler;

// A collective under way. It moves whenever any thread tests or waits for anything.
class Request final : Chore, Pinned {
 public:
  enum class Status : std::uint8_t { pending, done, failed };

  // Runs exactly once, just before the status changes, with the error or null. It may start other
  // collectives. It must not throw, nor wait for or destroy its own request. But what it captures
  // may own the request, and is let go after the status has changed.
  using Notifier = std::function<void(const Error* error)>;

  // An algorithm's state, whichever kind it is.
  class Work {
   public:
    virtual ~Work() = default;
    virtual Progress advance() = 0;
    virtual Doorbell& doorbell() const = 0;
    // For a rank that may run ahead: whether it may still have to receive, fold or copy.
    virtual bool has_more_than_sends_left() const { return false; }
  };

  // Does at once what needs no waiting, and may be finished by then.
  Request(Scheduler& scheduler, Op kind, std::unique_ptr<Work> work, Notifier notifier);
  // Waits, because a collective cannot be cancelled and may still use its buffers.
  ~Request();

  Op kind() const { return kind_; }
  // Pairs with the store in finish(), so the output is visible once this is not `pending`.
  Status status() const { return status_.load(std::memory_order_acquire); }

  // Both throw the request's error, if it has failed.
  bool test();
  void wait();
  // Waits, whatever the outcome.
  void await();

  // By the QuickClock. The time is its epoch unless the request has finished after being asked.
  void time_its_end() { is_timed_.store(true, std::memory_order_relaxed); }
  Clock::time_point end_time() const {
    return status() != Status::pending ? end_time_ : Clock::time_point();
  }

 private:
  Progress advance() noexcept override;
  void finish() noexcept override;

  Scheduler& scheduler_;
  Op kind_;
  std::unique_ptr<Work> work_;
  Doorbell& doorbell_;
  Notifier notifier_;
  std::optional<Error> error_;
  Clock::time_point end_time_;
  std::atomic<bool> is_timed_{false};  // orders nothing
  std::atomic<Status> status_{Status::pending};
};

}  // namespace copse::coll
