#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "api/callbacks.hpp"
#include "api/remote/courier.hpp"
#include "copse/runtime.hpp"
#include "runtime/runtime.hpp"

namespace copse::api {

class Quiescence;

// The C++ API's state behind one copse::Runtime: its callbacks, its remote operations and its
// unclaimed errors. It is a client of the shim's runtime if all its ranks share that, and otherwise
// of its own. The program's handles keep it alive even after it has finished. Thread-safe, but for
// starting and finishing.
// NOLINTNEXTLINE(misc-multiple-inheritance): the first base is an interface
class Instance final : public runtime::Client, public std::enable_shared_from_this<Instance> {
 public:
  // In instance_lifetime.cpp. These four are collective, and the first fails alike on all ranks.
  static std::shared_ptr<Instance> start(const Bootstrap& bootstrap, const Options& options);
  void quiesce();
  void finish();
  // As finish(), but it prints its errors. With an exception on its way, it abandons the job.
  void end() noexcept override;

  // For start() alone. All ranks give one `context`, a new one.
  class Claim;
  Instance(std::unique_ptr<Claim> claim, std::shared_ptr<runtime::Runtime> runtime,
           bool is_runtime_shared, std::function<void()> poll_host,
           std::shared_ptr<const coll::Group> world, std::uint64_t context);
  ~Instance();

  runtime::Runtime& runtime() const { return *runtime_; }
  p2p::Endpoint& endpoint() const { return endpoint_; }
  runtime::Worker& worker() const { return progress_.worker(); }
  Callbacks& callbacks() { return callbacks_; }
  Courier& courier() { return courier_; }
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

  // Call it before starting an operation, which must follow those that have been offloaded.
  void enter() const {
    require_open();
    worker().flush();
  }

  // While the result of the first lasts, callbacks run in the thread's waits.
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
  // As wait_until, for something that needs the other ranks. It throws if they cannot be reached.
  void wait_for_peers(auto is_done) {
    wait_until([&] { return is_done() || (endpoint_.throw_if_failed(), require_open(), false); });
  }

  // A stray error has no request or notifier to go to. It is printed if it cannot be thrown.
  void keep_stray(const Error& error) noexcept;
  void throw_stray();

  // How many are unfinished. Whoever ends one adds its callback first, and then releases the count.
  std::atomic<std::uint64_t> collectives{0};
  std::atomic<std::uint64_t> promises{0};

 private:
  // While it is closing, calls are refused, but callbacks still run.
  enum class State : std::uint8_t { open, closing, closed };

  void handle_events() override { courier_.handle_events(); }
  bool run_callbacks() override;
  void poll_host() override;

  void print_strays();
  void begin_closing() { state_.store(State::closing, std::memory_order_relaxed); }
  void close();
  void finish_runtime() const;
  void abandon(const Error& cause) noexcept;

  std::unique_ptr<Claim> claim_;  // until it has finished
  int exceptions_at_start_ = std::uncaught_exceptions();
  std::shared_ptr<runtime::Runtime> runtime_;
  bool is_runtime_shared_;
  runtime::ProgressEngine& progress_;
  p2p::Endpoint& endpoint_;
  std::function<void()> poll_host_;
  std::shared_ptr<const coll::Group> world_;
  std::uint64_t context_;
  std::uint64_t frames_at_start_;
  std::atomic<State> state_{State::open};  // `closed` is released once nothing moves any more
  Callbacks callbacks_;
  Courier courier_;
  std::unique_ptr<Quiescence> quiescence_;
  std::atomic<bool> has_strays_{false};  // only a hint that spares the lock
  std::mutex mutex_;
  std::deque<Error> strays_;
};

}  // namespace copse::api
