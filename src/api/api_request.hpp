#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "copse/request.hpp"
#include "runtime/request.hpp"

namespace copse::api {

class Instance;

// The state behind a copse::Request: a runtime request with a status and the program's callback.
// The code that runs the operation keeps a reference until the request is complete.
class ApiRequest : public runtime::Request {
 public:
  using Pointer = std::shared_ptr<ApiRequest>;
  using Condition = std::function<bool()>;

  ApiRequest(std::shared_ptr<Instance> instance, Notifier&& notifier);
  // An error that the program has not seen becomes a deferred error of the instance.
  ~ApiRequest() override;

  Instance& instance() const { return *instance_; }

  // For the code that runs the operation, on any thread. `self` points to this request.

  // Starts the operation without waiting for any rank, so that the worker may call it too.
  virtual void launch(const Pointer& /*self*/) {}
  // Makes an offloaded request decrement `used_slots` when it ends.
  void hold_queue_slot(std::shared_ptr<std::atomic<std::size_t>> used_slots) {
    used_queue_slots_ = std::move(used_slots);
  }
  void set_outcome(Status status);
  using Request::set_error;
  // Completes the request and queues its callback. `self` may be null if there is no callback.
  void end(const Pointer& self);

  // For the copse::Request that holds this one.

  bool is_done();
  bool has_succeeded() { return is_done() && !status_.error; }
  // As is_done(), but a caller that is itself a callback also runs this request's callback.
  bool is_done_for_waiter();
  // Waits until the request is done, or `gives_up`, which may be empty, is true. Throws only if it
  // never can be done, and not for the request's error.
  virtual void await(const Condition& gives_up);
  // What an unfinished request waits for, in words that follow "in".
  virtual std::string describe_delay() { return "a request"; }
  // Valid once the request is done. Marks its error as seen by the program.
  const Status& status();
  virtual bool cancel() { return false; }
  // Makes the request end by itself, because its holder is about to drop it without waiting.
  virtual void detach(const Pointer& /*self*/) {}
  virtual bool uses_programs_memory() const { return true; }

 protected:
  Status& outcome() { return status_; }
  bool has_callback() const { return has_callback_; }
  bool is_offloaded() const { return used_queue_slots_ != nullptr; }

 private:
  enum class CallbackState : std::uint8_t { waiting, due, running, done };

  // Ends the request if its operation has finished. For requests that nothing else ends.
  virtual void poll_completion() {}
  void call_back() noexcept;

  std::shared_ptr<Instance> instance_;
  std::function<void(const Status&)> callback_;
  std::shared_ptr<std::atomic<std::size_t>> used_queue_slots_;
  Status status_;
  bool has_callback_;
  bool is_seen_;
  // Each store releases the status to the loads in is_done() and call_back().
  std::atomic<CallbackState> callback_state_{CallbackState::waiting};
};

}  // namespace copse::api
