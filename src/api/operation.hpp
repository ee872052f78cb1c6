#pragma once

#include <atomic>
#include <memory>

#include "base/pinned.hpp"
#include "copse/request.hpp"

namespace copse::api {

class Core;

// What a request stands for. Whoever runs it keeps a reference until it has ended.
class Operation : Pinned {
 public:
  using Pointer = std::shared_ptr<Operation>;

  Operation(std::shared_ptr<Core> core, Notifier&& notifier);
  // An error that nobody has seen goes to the core.
  virtual ~Operation();

  Core& core() const { return *core_; }

  // For whoever runs it, on any thread. `self` is this operation.

  // Of one that can be offloaded. It waits for nobody.
  virtual void launch(const Pointer& /*self*/) {}
  // It gives that place back when it ends.
  void occupy(std::shared_ptr<std::atomic<std::size_t>> places) { places_ = std::move(places); }
  void set_outcome(Status status);
  void set_error(const Error& error);
  // Only a callback needs `self`.
  void end(const Pointer& self);
  bool has_ended() const { return state_.load(std::memory_order_acquire) != State::pending; }

  // For the holder of its request.

  bool is_done();
  bool has_succeeded() { return is_done() && !status_.error; }
  // The same for a caller that is waiting. It may run the callback.
  bool has_come();
  // Throws only if it could never be done.
  virtual void await();
  // Once it is done.
  const Status& status();
  virtual bool cancel() { return false; }
  // In place of waiting, before the holder lets go.
  virtual void detach(const Pointer& /*self*/) {}
  virtual bool uses_programs_memory() const { return true; }

 protected:
  Status& outcome() { return status_; }
  bool has_callback() const { return has_callback_; }
  bool is_offloaded() const { return places_ != nullptr; }

 private:
  enum class State : std::uint8_t { pending, due, calling, done };

  // For one that nobody runs, and that its holder ends on finding it finished.
  virtual void look() {}
  void call_back() noexcept;

  std::shared_ptr<Core> core_;
  std::function<void(const Status&)> callback_;
  std::shared_ptr<std::atomic<std::size_t>> places_;
  Status status_;
  bool has_callback_;
  bool is_seen_;
  std::atomic<State> state_{State::pending};  // each step releases the status
};

}  // namespace copse::api
