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
  if (status_.error && !is_seen_) instance_->keep_stray(*status_.error);
}

void ApiRequest::set_outcome(Status status) {
  status.context = status_.context;
  status_ = std::move(status);
}

void ApiRequest::end(const Pointer& self) {
  if (error()) status_.error = error();
  if (places_) places_->fetch_sub(1, std::memory_order_relaxed);
  if (!has_callback_) return mark_complete();
  callback_state_.store(CallbackState::due, std::memory_order_release);
  mark_complete();
  instance_->callbacks().add([self] { self->call_back(); });
}

// Only the thread that runs callbacks comes here, and it may come twice.
void ApiRequest::call_back() noexcept {
  if (callback_state_.load(std::memory_order_acquire) != CallbackState::due) return;
  callback_state_.store(CallbackState::running, std::memory_order_release);
  try {
    std::exchange(callback_, {})(status_);
  } catch (...) {
    instance_->keep_stray(thrown_by("a notifier"));
  }
  callback_state_.store(CallbackState::done, std::memory_order_release);
}

// To a callback, its own request is done.
bool ApiRequest::is_done() {
  if (!is_complete()) look();
  if (!has_callback_) return is_complete();
  const CallbackState state = callback_state_.load(std::memory_order_acquire);
  return state == CallbackState::done ||
         (state == CallbackState::running && Callbacks::is_running_here());
}

// A callback that waits keeps all others from running, so it runs the one that it needs itself.
bool ApiRequest::has_come() {
  if (is_done()) return true;
  if (!is_complete() || !Callbacks::is_running_here()) return false;
  call_back();
  return true;
}

void ApiRequest::await() {
  instance_->wait_until([&] { return has_come() || (instance_->require_unclosed(), false); });
}

const Status& ApiRequest::status() {
  is_seen_ = true;
  return status_;
}

}  // namespace copse::api
