#include "api/api_request.hpp"

#include <utility>

#include "api/instance.hpp"

namespace copse::api {

ApiRequest::ApiRequest(std::shared_ptr<Instance> instance, Notifier&& notifier)
    : instance_(std::move(instance)),
      callback_(std::move(notifier.callback)),
      status_{.context = notifier.context},
      has_callback_(callback_ != nullptr),
      is_seen_(has_callback_) {}

ApiRequest::~ApiRequest() {
  if (status_.error && !is_seen_) instance_->defer_error(*status_.error);
}

void ApiRequest::set_outcome(Status status) {
  status.context = status_.context;
  status_ = std::move(status);
}

void ApiRequest::end(const Pointer& self) {
  if (error()) status_.error = error();
  if (used_queue_slots_) used_queue_slots_->fetch_sub(1, std::memory_order_relaxed);
  if (!has_callback_) return mark_complete();
  callback_state_.store(CallbackState::due, std::memory_order_release);
  mark_complete();
  instance_->callbacks().add([self] { self->call_back(); });
}

// Only the thread that runs callbacks calls this. A callback that waits for this request calls it
// early, and the queued call then does nothing.
void ApiRequest::call_back() noexcept {
  if (callback_state_.load(std::memory_order_acquire) != CallbackState::due) return;
  callback_state_.store(CallbackState::running, std::memory_order_release);
  try {
    std::exchange(callback_, {})(status_);
  } catch (...) {
    instance_->defer_error(thrown_by("a notifier"));
  }
  callback_state_.store(CallbackState::done, std::memory_order_release);
}

// A request counts as done inside its own callback, which would otherwise wait for itself.
bool ApiRequest::is_done() {
  if (!is_complete()) poll_completion();
  if (!has_callback_) return is_complete();
  const CallbackState state = callback_state_.load(std::memory_order_acquire);
  return state == CallbackState::done ||
         (state == CallbackState::running && Callbacks::is_running_here());
}

// A callback that waits keeps all others from running, so it runs this request's callback itself.
bool ApiRequest::is_done_for_waiter() {
  if (is_done()) return true;
  if (!is_complete() || !Callbacks::is_running_here()) return false;
  call_back();
  return true;
}

void ApiRequest::await(const Condition& gives_up) {
  instance_->wait_until([&] {
    if (is_done_for_waiter()) return true;
    instance_->require_unclosed();
    return gives_up && gives_up();
  });
}

const Status& ApiRequest::status() {
  is_seen_ = true;
  return status_;
}

}  // namespace copse::api
