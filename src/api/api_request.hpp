#pragma once

#include <atomic>
#include <memory>

#include "copse/request.hpp"
#include "runtime/request.hpp"

namespace copse::api {

class Instance;

// What a copse::Request stands for: a request with a status and the program's callback. Whoever
// runs it keeps a reference until it is complete.
class ApiRequest : public runtime::Request {
 public:
  using Pointer = std::shared_ptr<ApiRequest>;

  ApiRequest(std::shared_ptr<Instance> instance, Notifier&& notifier);
  // An error that nobody has seen goes to the instance.
  ~ApiRequest() override;

  Instance& instance() const { return *instance_; }

  // For whoever runs it, on any thread. `self` is this operation.

  // Of one that can be offloaded. It waits for nobody.
  virtual void launch(const Pointer& /*self*/) {}
  // It gives that place back when it ends.
  void occupy(std::shared_ptr<std::atomic<std::size_t>> places) { places_ = std::move(places); }
  void set_outcome(Status status);
  using Request::set_error;
  // Only a callback needs `self`.
  void end(const Pointer& self);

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
  enum class CallbackState : std::uint8_t { waiting, due, running, done };

  // For one that nobody runs, and that its holder ends on finding it finished.
  virtual void look() {}
  void call_back() noexcept;

  std::shared_ptr<Instance> instance_;
  std::function<void(const Status&)> callback_;
  std::shared_ptr<std::atomic<std::size_t>> places_;
  Status status_;
  bool has_callback_;
  bool is_seen_;
  std::atomic<CallbackState> callback_state_{
      CallbackState::waiting};  // each step releases the status
};

}  // namespace copse::api
