#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "copse/error.hpp"

namespace copse {

namespace api {
class ApiRequest;
}

// How an operation has ended. The first three are for messages.
struct Status {
  int source = 0;
  int tag = 0;
  std::size_t bytes = 0;    // of the whole message, even if it was truncated
  void* context = nullptr;  // the notifier's
  bool is_cancelled = false;
  std::optional<Error> error{};
};

// A callback that runs exactly once, when its operation has ended, on a thread of the program's
// that polls or waits. Callbacks and handlers run one at a time.
struct Notifier {
  Notifier() = default;
  template <std::invocable<const Status&> F>
  Notifier(F function, void* given = nullptr)  // NOLINT(google-explicit-constructor)
      : callback(std::move(function)), context(given) {}

  std::function<void(const Status&)> callback;
  void* context = nullptr;
};

// One of several requests, and how it has ended.
struct Finished {
  std::size_t index = 0;
  Status status;
};

// An operation under way. It is done once its notifier has run. For one thread at a time.
class Request {
 public:
  // All that is left of a send that needed no waiting.
  struct Sent {
    int source;
    int tag;
    std::size_t bytes;
    void* context;
  };

  // An empty request is done.
  Request() = default;
  explicit Request(std::shared_ptr<api::ApiRequest> operation) : operation_(std::move(operation)) {}
  explicit Request(const Sent& sent) : sent_(sent) {}
  Request(Request&& other) noexcept
      : operation_(std::move(other.operation_)), sent_(std::exchange(other.sent_, {})) {}
  Request& operator=(Request&& other) noexcept {
    const Request old(std::exchange(operation_, std::move(other.operation_)));
    sent_ = std::exchange(other.sent_, {});
    return *this;
  }
  // Cancels the operation if it can, and waits if that may still use the program's memory.
  ~Request() {
    if (operation_) let_go();
  }

  // Both throw the operation's error, if it has one. test() polls once.
  bool test();
  Status wait();
  // As wait(), but after so long it throws Fault::timeout, and says whom it waits for. The
  // operation goes on.
  Status wait(std::chrono::milliseconds timeout);
  // Waits until it is done, and then is true, or until `gives_up` is true. It does not throw the
  // operation's error.
  bool wait_unless(const std::function<bool()>& gives_up);

  // These two neither poll nor throw that error. The second needs a request that is done.
  bool is_done() const;
  Status status() const;

  // True if it was a receive that had no message yet. It then ends with `is_cancelled`.
  bool cancel();

  // Lets the operation go on, and empties the request. Its memory must last until it has ended.
  void detach();

  explicit operator bool() const { return operation_ || sent_; }

 private:
  friend void wait_all(std::span<Request> requests);
  friend Finished wait_any(std::span<Request> requests);

  void let_go() noexcept;

  // At most one is set.
  std::shared_ptr<api::ApiRequest> operation_;
  std::optional<Sent> sent_;
};

// Waits for all, and then throws the first error among them.
void wait_all(std::span<Request> requests);

// Waits for one that is not empty, and empties it. Its error is not thrown.
Finished wait_any(std::span<Request> requests);

// The means to end a request that stands for the program's own work. Any thread may use it.
class Promise {
 public:
  Promise() = default;
  explicit Promise(std::shared_ptr<api::ApiRequest> operation) : operation_(std::move(operation)) {}
  Promise(Promise&&) noexcept = default;
  Promise& operator=(Promise&& other) noexcept;
  // Fails the request, unless it has been ended.
  ~Promise();

  // Once. The notifier's context replaces the one in `status`.
  void complete(Status status = {});

 private:
  std::shared_ptr<api::ApiRequest> operation_;
};

}  // namespace copse
