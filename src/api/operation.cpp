#include "api/operation.hpp"

#include <utility>

#include "api/core.hpp"

namespace copse::api {

Operation::Operation(std::shared_ptr<Core> core, Notifier&& notifier)
    : core_(std::move(core)),
      callback_(std::move(notifier.callback)),
      status_{.context = notifier.context},
      has_callback_(callback_ != nullptr),
      is_seen_(has_callback_) {}

Operation::~Operation() {
  if (status_.error && !is_seen_) core_->keep_stray(*status_.error);
}

void Operation::set_outcome(Status status) {
  status.context = status_.context;
  status_ = std::move(status);
}

void Operation::set_error(const Error& error) {
  if (!status_.error) status_.error = error;
}

void Operation::end(const Pointer& self) {
  if (places_) places_->fetch_sub(1, std::memory_order_relaxed);
  if (!has_callback_) return state_.store(State::done, std::memory_order_release);
  state_.store(State::due, std::memory_order_release);
  core_->callbacks().add([self] { self->call_back(); });
}

// Only the thread that runs callbacks comes here, and it may come twice.
void Operation::call_back() noexcept {
  if (state_.load(std::memory_order_acquire) != State::due) return;
  state_.store(State::calling, std::memory_order_release);
  try {
    std::exchange(callback_, {})(status_);
  } catch (...) {
    core_->keep_stray(thrown_by("a notifier"));
  }
  state_.store(State::done, std::memory_order_release);
}

// To a callback, its own request is done.
bool Operation::is_done() {
  if (!has_ended()) look();
  const State state = state_.load(std::memory_order_acquire);
  return state == State::done || (state == State::calling && Callbacks::is_running_here());
}

// A callback that waits keeps all others from running, so it runs the one that it needs itself.
bool Operation::has_come() {
  if (is_done()) return true;
  if (!has_ended() || !Callbacks::is_running_here()) return false;
  call_back();
  return true;
}

void Operation::await() {
  core_->wait_until([&] { return has_come() || (core_->require_unclosed(), false); });
}

const Status& Operation::status() {
  is_seen_ = true;
  return status_;
}

}  // namespace copse::api
