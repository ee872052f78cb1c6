#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "api/callbacks.hpp"
#include "api/remote/remote_ops.hpp"
#include "api/timeouts.hpp"
#include "copse/runtime.hpp"
#include "runtime/runtime.hpp"

namespace copse::api {

class Quiescence;

// The C++ API's state behind one copse::Runtime: its callbacks, its remote operations and its
// deferred errors. An instance uses the shim's runtime::Runtime if all its ranks share that, and
// otherwise starts its own. The program's handles keep the instance alive even after it has
// finished. Thread-safe, except for starting and finishing.
// NOLINTNEXTLINE(misc-multiple-inheritance): the first base is an interface
class Instance final : public runtime::Client, public std::enable_shared_from_this<Instance> {
 public:
  // start(), quiesce(), finish() and end() are collective. start() fails alike on all ranks.
  static std::shared_ptr<Instance> start(const Bootstrap& given, const Options& options);
  void quiesce();
  void finish();
  // As finish(), but prints errors instead of throwing. During stack unwinding it abandons the job,
  // since the other ranks may never call finish().
  void end() noexcept override;

  // Abandons the job, and tells the other ranks why.
  void leave(const std::string& reason) noexcept;

  void handle_events() override { remote_ops_.handle_events(); }
  bool run_callbacks() override;
  void poll_host() override;

  // Only start() calls the constructor. All ranks give the same `context`, an unused context id.
  class SingletonGuard;
  Instance(std::unique_ptr<SingletonGuard> guard, std::shared_ptr<runtime::Runtime> runtime,
           bool is_runtime_shared, std::function<void()> poll_host,
           std::shared_ptr<const coll::Group> world, std::uint64_t context);
  ~Instance();

  runtime::Runtime& runtime() const { return *runtime_; }
  p2p::Endpoint& endpoint() const { return endpoint_; }
  runtime::Worker& worker() const { return progress_.worker(); }
  Callbacks& callbacks() { return callbacks_; }
  Timeouts& timeouts() { return timeouts_; }
  RemoteOps& remote_ops() { return remote_ops_; }
  const std::shared_ptr<const coll::Group>& world() const { return world_; }
  std::uint64_t context() const { return context_; }
  Traffic traffic() const { return {endpoint_.counters().frames_sent - frames_at_start_}; }

  bool is_open() const { return state_.load(std::memory_order_relaxed) == State::open; }
  bool is_closed() const { return state_.load(std::memory_order_acquire) == State::closed; }
  void require_open() const {
    if (!is_open()) fail(Fault::finished, "the runtime has finished, and cannot be used any more");
  }
  void require_unclosed() const {
    if (is_closed()) require_open();
  }

  // Call this before starting an operation, so that the operation follows all offloaded ones.
  void enter() const {
    require_open();
    worker().flush();
  }

  // While the result of calling() lasts, this thread runs callbacks whenever it waits.
  [[nodiscard]] runtime::ClientCall calling() { return runtime::ClientCall(this); }
  [[nodiscard]] runtime::ClientCall calling_without_callbacks() {
    return runtime::ClientCall(this, runtime::ClientCall::Callbacks::held);
  }

  bool poll();
  void wait_until(auto&& is_done) {
    if (is_done()) return;
    const auto here = calling();
    progress_.wait_until(is_done);
  }
  // As wait_until(), for a condition that needs other ranks. Throws if they cannot be reached.
  void wait_for_peers(auto is_done) {
    wait_until([&] { return is_done() || (endpoint_.throw_if_failed(), require_open(), false); });
  }

  // Keeps an error that has no request or notifier to go to, for a later call of the program's to
  // throw. The error is printed instead if the instance has closed, or too many are kept.
  void defer_error(const Error& error) noexcept;
  void throw_deferred_error();

  // The numbers of unfinished collectives and promises. Whoever ends one queues its callback first,
  // and then decrements with release, so that a quiescence check that reads 0 sees the callback.
  std::atomic<std::uint64_t> collectives{0};
  std::atomic<std::uint64_t> promises{0};

 private:
  // While the instance is closing, calls are refused, but callbacks still run.
  enum class State : std::uint8_t { open, closing, closed };

  void print_deferred_errors();
  void begin_closing() { state_.store(State::closing, std::memory_order_relaxed); }
  void close();
  void finish_runtime() const;
  void abandon(const Error& cause) noexcept;

  std::unique_ptr<SingletonGuard> guard_;  // null once the instance has finished
  int exceptions_at_start_ = std::uncaught_exceptions();
  std::shared_ptr<runtime::Runtime> runtime_;
  bool is_runtime_shared_;
  runtime::ProgressEngine& progress_;
  p2p::Endpoint& endpoint_;
  std::function<void()> poll_host_;
  std::shared_ptr<const coll::Group> world_;
  std::uint64_t context_;
  std::uint64_t frames_at_start_;
  std::atomic<State> state_{State::open};  // `closed` is released after the last transfer
  Callbacks callbacks_;
  Timeouts timeouts_;
  RemoteOps remote_ops_;
  std::unique_ptr<Quiescence> quiescence_;
  std::atomic<bool> has_deferred_errors_{false};  // only a hint that spares the lock
  std::mutex mutex_;
  std::deque<Error> deferred_errors_;
};

}  // namespace copse::api
