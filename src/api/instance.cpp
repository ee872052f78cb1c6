#include "api/instance.hpp"

#include <utility>

#include "base/log.hpp"

namespace copse::api {
namespace {

constexpr std::size_t most_strays = 1000;

}  // namespace

bool Instance::poll() {
  const auto here = calling();
  return progress_.poll();
}

// The program may not poll again for long, so the acknowledgements of handlers go at once.
bool Instance::run_callbacks() {
  if (!callbacks_.run()) return false;
  if (endpoint_.has_events()) handle_events();
  return true;
}

void Instance::poll_host() {
  if (poll_host_) poll_host_();
}

void Instance::keep_stray(const Error& error) noexcept try {
  const std::scoped_lock lock(mutex_);
  if (is_closed() || strays_.size() == most_strays) return notice(error.what());
  strays_.push_back(error);
  has_strays_.store(true, std::memory_order_relaxed);
} catch (...) {
  notice(error.what());
}

void Instance::throw_stray() {
  if (!has_strays_.load(std::memory_order_relaxed) || Callbacks::is_running_here()) return;
  const std::scoped_lock lock(mutex_);
  if (strays_.empty()) return;
  const Error oldest = strays_.front();
  strays_.pop_front();
  has_strays_.store(!strays_.empty(), std::memory_order_relaxed);
  throw Error(oldest);
}

void Instance::print_strays() {
  const std::scoped_lock lock(mutex_);
  for (const Error& error : std::exchange(strays_, {})) notice(error.what());
}

}  // namespace copse::api
