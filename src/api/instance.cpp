#include "api/instance.hpp"

#include <utility>

#include "base/log.hpp"

namespace copse::api {
namespace {

constexpr std::size_t most_deferred_errors = 1000;

}  // namespace

bool Instance::poll() {
  const auto here = calling();
  return progress_.poll();
}

// The program may not poll again for a long time, so acks that an origin may be waiting for go at
// once.
bool Instance::run_callbacks() {
  if (!callbacks_.run()) return false;
  if (endpoint_.has_events()) remote_ops_.send_due_acks();
  return true;
}

void Instance::poll_host() {
  timeouts_.enforce();
  if (poll_host_) poll_host_();
}

void Instance::defer_error(const Error& error) noexcept try {
  const std::scoped_lock lock(mutex_);
  if (is_closed() || deferred_errors_.size() == most_deferred_errors) return notice(error.what());
  deferred_errors_.push_back(error);
  has_deferred_errors_.store(true, std::memory_order_relaxed);
} catch (...) {
  notice(error.what());
}

void Instance::throw_deferred_error() {
  if (!has_deferred_errors_.load(std::memory_order_relaxed) || Callbacks::is_running_here()) return;
  const std::scoped_lock lock(mutex_);
  if (deferred_errors_.empty()) return;
  const Error oldest = deferred_errors_.front();
  deferred_errors_.pop_front();
  has_deferred_errors_.store(!deferred_errors_.empty(), std::memory_order_relaxed);
  throw Error(oldest);
}

void Instance::print_deferred_errors() {
  const std::scoped_lock lock(mutex_);
  for (const Error& error : std::exchange(deferred_errors_, {})) notice(error.what());
}

}  // namespace copse::api
