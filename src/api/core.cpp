#include "api/core.hpp"

#include <sched.h>

#include <utility>

#include "base/log.hpp"

namespace copse::api {
namespace {

constexpr std::size_t most_strays = 1000;

}  // namespace

Core::Core(std::shared_ptr<Home> home, std::function<void()> idle, int rank, std::uint64_t context)
    : home_(std::move(home)),
      runtime_(*home_->engine().runtime()),
      endpoint_(runtime_.transport.endpoint()),
      idle_(std::move(idle)),
      courier_({endpoint_, home_->engine().rank(), home_->engine().ranks(), rank, context},
               callbacks_) {}

void Core::open() {
  runtime_.scheduler.host(this);
  worker().alert();
}

void Core::close() {
  runtime_.scheduler.host(nullptr);
  courier_.forget_handlers();
  callbacks_.discard();
  state_.store(State::closed, std::memory_order_release);
}

bool Core::poll() {
  const auto here = calling();
  if (runtime_.scheduler.progress()) return true;
  if (!runtime_.scheduler.policy().spin) sched_yield();
  return false;
}

// The program may not poll again for long, so handlers' receipts go at once.
bool Core::call_back() {
  if (!callbacks_.run()) return false;
  if (endpoint_.has_news()) hear_news();
  return true;
}

void Core::idle() {
  if (idle_) idle_();
}

void Core::keep_stray(const Error& error) noexcept try {
  const std::scoped_lock lock(mutex_);
  if (is_closed() || strays_.size() == most_strays) return notice(error.what());
  strays_.push_back(error);
  has_strays_.store(true, std::memory_order_relaxed);
} catch (...) {
  notice(error.what());
}

void Core::throw_stray() {
  if (!has_strays_.load(std::memory_order_relaxed) || Callbacks::is_running_here()) return;
  const std::scoped_lock lock(mutex_);
  if (strays_.empty()) return;
  const Error oldest = strays_.front();
  strays_.pop_front();
  has_strays_.store(!strays_.empty(), std::memory_order_relaxed);
  throw Error(oldest);
}

void Core::print_strays() {
  const std::scoped_lock lock(mutex_);
  for (const Error& error : std::exchange(strays_, {})) notice(error.what());
}

}  // namespace copse::api
