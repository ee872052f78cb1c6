#pragma once

#include <torch/csrc/distributed/c10d/Work.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "copse/runtime.hpp"
#include "pytorch/callback_order.hpp"
#include "pytorch/tensors.hpp"
#include "pytorch/timeout.hpp"

namespace copse::pytorch {

// Such an error leaves all ranks as they were.
bool is_callers_mistake(const Error& error);
// A ValueError for a caller's mistake, and otherwise a DistBackendError.
std::exception_ptr python_error(const Error& error);
// Errors name ranks as the runtime counts them. If those are not the `global_ranks`, as when it
// serves a subgroup of another back end's job, python_error() adds a line that lists them.
void explain_ranks_in_errors(const std::vector<std::int64_t>& global_ranks);

// What a call of PyTorch's has to do with tensors.
struct Operation {
  const char* title;  // for PyTorch's profiler
  c10d::OpType type;
  Tensors results{};
  Tensors inputs{};                  // which must last until it has ended
  std::function<void()> conclude{};  // runs once the data has come
  int peer = any_source;             // of a message, as errors name it
};

// The handle of a call. Its group starts its requests, and finishes it. Thread-safe.
class Work final : public c10d::Work {
 public:
  // `timeout` is for a wait that names none, and may be zero for no limit. `order` is null for a
  // message.
  Work(int rank, Operation operation, std::weak_ptr<const Runtime> runtime, Milliseconds timeout,
       std::shared_ptr<CallbackOrder> order);

  bool isCompleted() override;
  bool wait(Milliseconds timeout) override;
  int sourceRank() const override { return source_.load(std::memory_order_relaxed); }
  Tensors result() override { return operation_.results; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override;

  // Runs copse's callbacks on behalf of its future. The profile counts that as a wait for this
  // call.
  void serve_until(const std::function<bool()>& is_enough);

  // The rest is for the group.

  void hold(std::vector<Request> requests);
  void set_source(int rank) { source_.store(rank, std::memory_order_relaxed); }
  // Such as "a send to rank 1".
  std::string describe_message() const;
  // The first error counts.
  void set_error(const std::exception_ptr& error);
  // After all its requests have ended, or never will. A second call does nothing.
  void finish();

  bool is_finished() const { return is_finished_.load(std::memory_order_acquire); }
  // Whether a wait for it has timed out.
  bool is_overdue() const { return is_overdue_.load(std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Request> take_requests();
  void wait_for_finish(Milliseconds timeout);
  void wait_until(const std::function<bool()>& is_enough);
  std::string give_up();
  std::function<void()> future_marker() const;

  Operation operation_;
  std::vector<c10::Storage> storages_;  // since a tensor may be given another meanwhile
  std::weak_ptr<const Runtime> runtime_;
  Milliseconds timeout_;
  std::shared_ptr<CallbackOrder> order_;
  std::atomic<bool> is_finished_{false};  // releases the results and the error
  std::atomic<bool> is_overdue_{false};   // orders nothing, and nor does the next
  std::atomic<int> source_{-1};
  // A request is for one thread at a time, which holds this while it has taken the requests.
  std::mutex borrowing_;
  std::atomic<int> claims_{0};  // of timed-out waits, to which that thread yields. Orders nothing
  // The base class's mutex guards these.
  std::vector<Request> requests_;
  bool is_finishing_ = false;
  std::exception_ptr error_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;  // null until it is asked for
  CallbackOrder::Ticket ticket_ = 0;  // 0 unless the future may get callbacks of Python's
};

}  // namespace copse::pytorch
