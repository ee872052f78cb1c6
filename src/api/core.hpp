#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "api/callbacks.hpp"
#include "api/home.hpp"
#include "api/remote/courier.hpp"

namespace copse::api {

// What the handles of one runtime share, and keep alive even after it has finished. Thread-safe.
class Core final : coll::Scheduler::Guest, Pinned {
 public:
  // `rank` is this process's in the runtime's world. All ranks give one `context`, a new one.
  Core(std::shared_ptr<Home> home, std::function<void()> idle, int rank, std::uint64_t context);

  Home& home() const { return *home_; }
  p2p::Endpoint& endpoint() const { return endpoint_; }
  coll::Worker& worker() const { return runtime_.worker; }
  Callbacks& callbacks() { return callbacks_; }
  Courier& courier() { return courier_; }

  // Between these two, the engine tells it the news.
  void open();
  void close();

  // Calls are refused from now on, though callbacks still run.
  void begin_closing() { state_.store(State::closing, std::memory_order_relaxed); }
  bool is_open() const { return state_.load(std::memory_order_relaxed) == State::open; }
  bool is_closed() const { return state_.load(std::memory_order_acquire) == State::closed; }
  void require_open() const {
    if (!is_open()) fail(Fault::finished, "the runtime has finished, and cannot be used any more");
  }

  void require_unclosed() const {
    if (is_closed()) require_open();
  }

  // Due before an operation is started, which must follow those that have been offloaded.
  void enter() const {
    require_open();
    worker().flush();
  }

  // While this lasts, callbacks run in the thread's waits.
  [[nodiscard]] coll::Scheduler::Calling calling() { return coll::Scheduler::Calling(this); }
  [[nodiscard]] coll::Scheduler::Calling calling_without_callbacks() {
    return coll::Scheduler::Calling(this, coll::Scheduler::Callbacks::held);
  }

  bool poll();
  void wait_until(auto&& is_done) {
    if (is_done()) return;
    const auto here = calling();
    runtime_.scheduler.wait_until(runtime_.transport.doorbell(), is_done);
  }
  // The same, for something that needs the other ranks. It throws if they cannot be reached.
  void wait_for_peers(auto is_done) {
    wait_until([&] { return is_done() || (endpoint_.throw_if_failed(), require_open(), false); });
  }

  // An error that has no request or notifier to go to. It is printed if it cannot be thrown.
  void keep_stray(const Error& error) noexcept;
  void throw_stray();
  void print_strays();

  // Unfinished ones. Whoever ends one adds its callback first, and then releases the count.
  std::atomic<std::uint64_t> collectives{0};
  std::atomic<std::uint64_t> promises{0};

 private:
  enum class State : std::uint8_t { open, closing, closed };

  void hear_news() override { courier_.hear_news(); }
  bool call_back() override;
  void idle() override;

  std::shared_ptr<Home> home_;
  coll::Engine::Runtime& runtime_;
  p2p::Endpoint& endpoint_;
  std::function<void()> idle_;
  std::atomic<State> state_{State::open};  // `closed` is released once nothing moves any more
  Callbacks callbacks_;
  Courier courier_;
  std::atomic<bool> has_strays_{false};  // only a hint that spares the lock
  std::mutex mutex_;
  std::deque<Error> strays_;
};

}  // namespace copse::api
