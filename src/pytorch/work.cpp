#include "pytorch/work.hpp"

#include <c10/util/ScopeExit.h>
#include <c10/util/Synchronized.h>

#include <algorithm>
#include <string_view>
#include <thread>
#include <utility>

#include "pytorch/futures.hpp"
#include "pytorch/process.hpp"

namespace copse::pytorch {
namespace {

struct RankLegend {
  c10::Synchronized<std::string> line;
};

std::string in_words(Milliseconds time) {
  return time.count() % 1000 == 0 ? c10::str(time.count() / 1000, " s")
                                  : c10::str(time.count(), " ms");
}

}  // namespace

bool is_callers_mistake(const Error& error) {
  const Fault fault = error.fault();
  return fault == Fault::argument || fault == Fault::rank || fault == Fault::tag ||
         fault == Fault::setting;
}

std::exception_ptr python_error(const Error& error) {
  const c10::SourceLocation place{__func__, __FILE__, __LINE__};
  const std::string message = the_only<RankLegend>().line.withLock(
      [&](const std::string& legend) { return c10::str("copse: ", error.what(), legend); });
  return is_callers_mistake(error) ? std::make_exception_ptr(c10::ValueError(place, message))
                                   : std::make_exception_ptr(c10::DistBackendError(place, message));
}

void explain_ranks_in_errors(const std::vector<std::int64_t>& global_ranks) {
  const bool are_alike =
      std::ranges::is_sorted(global_ranks) && global_ranks.back() == std::ssize(global_ranks) - 1;
  the_only<RankLegend>().line.withLock([&](std::string& legend) {
    legend = are_alike ? ""
                       : "\n  copse's ranks, from 0 on, are the global ranks " +
                             c10::Join(", ", global_ranks);
  });
}

Work::Work(int rank, Operation operation, std::weak_ptr<const Runtime> runtime,
           Milliseconds timeout, std::shared_ptr<CallbackOrder> order)
    : c10d::Work(rank, operation.type, operation.title),
      operation_(std::move(operation)),
      runtime_(std::move(runtime)),
      timeout_(timeout),
      order_(std::move(order)) {
  for (const Tensors* const tensors : {&operation_.results, &operation_.inputs}) {
    for (const at::Tensor& tensor : *tensors) {
      if (tensor.has_storage()) storages_.push_back(tensor.storage());
    }
  }
}

bool Work::isCompleted() {
  if (is_finished()) return true;
  require_no_fork();
  try {
    if (const std::shared_ptr<const Runtime> runtime = runtime_.lock()) runtime->poll();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the requests end with it too
  }
  return is_finished();
}

bool Work::wait(Milliseconds timeout) {
  if (!is_finished()) {
    require_no_fork();
    try {
      wait_for_finish(timeout > kNoTimeout ? timeout : timeout_);
    } catch (const Error& error) {
      is_overdue_.store(true, std::memory_order_relaxed);
      std::rethrow_exception(python_error(error));
    }
  }
  std::unique_lock lock(mutex_);
  const c10::intrusive_ptr<c10::ivalue::Future> future = future_;
  lock.unlock();
  if (future) future->wait();
  return c10d::Work::wait(kNoTimeout);
}

void Work::wait_for_finish(Milliseconds timeout) {
  if (timeout <= kNoTimeout) return wait_until([&] { return is_finished(); });
  const Clock::time_point began = Clock::now();
  const auto is_late = [&] {
    return std::chrono::duration_cast<Milliseconds>(Clock::now() - began) >= timeout;
  };
  wait_until([&] { return is_finished() || is_late(); });
  if (is_finished() || !is_late()) return;
  const std::string delay = give_up();
  if (!delay.empty())
    throw Error(Fault::timeout, c10::str("timed out after ", in_words(timeout), " in ", delay));
}

// The profile counts a wait for a request, but not one for a condition. The condition covers
// earlier calls of the group, and requests that another thread has borrowed.
void Work::wait_until(const std::function<bool()>& is_enough) {
  if (const std::unique_lock borrowing(borrowing_, std::try_to_lock); borrowing) {
    std::vector<Request> requests = take_requests();
    const auto give_back = c10::make_scope_exit([&] { hold(std::move(requests)); });
    for (Request& request : requests)
      request.wait_unless(
          [&] { return claims_.load(std::memory_order_relaxed) > 0 || is_enough(); });
  }
  if (is_enough()) return;
  if (const std::shared_ptr<const Runtime> runtime = runtime_.lock())
    runtime->serve_until(is_enough);
}

// Claims the requests from whichever thread waits for them, and says what holds the call up. Empty
// if it has finished after all. A receive is cancelled, or it would take a later one's message.
std::string Work::give_up() {
  claims_.fetch_add(1, std::memory_order_relaxed);
  const std::scoped_lock borrowing(borrowing_);
  claims_.fetch_sub(1, std::memory_order_relaxed);
  std::vector<Request> requests = take_requests();
  const auto give_back = c10::make_scope_exit([&] { hold(std::move(requests)); });
  for (Request& request : requests) {
    try {
      request.wait(Milliseconds(0));
    } catch (const Error& error) {
      if (request.is_done()) continue;  // its own error has gone to its notifier
      if (error.fault() != Fault::timeout) throw;
      request.cancel();
      if (c10d::isP2POp(operation_.type)) return describe_message();
      // The error reads "timed out after 0 s in", and then names the call and the missing ranks.
      constexpr std::string_view link = " in ";
      const std::string words = error.what();
      return words.substr(words.find(link) + link.size());
    }
  }
  return is_finished() ? "" : c10::str(operation_.title, ", which waits for an earlier call");
}

std::string Work::describe_message() const {
  if (operation_.type == c10d::OpType::RECVANYSOURCE) return "a receive from any rank";
  return c10::str(operation_.type == c10d::OpType::SEND ? "a send to" : "a receive from", " rank ",
                  operation_.peer);
}

void Work::serve_until(const std::function<bool()>& is_enough) try {
  wait_until(is_enough);
} catch (const Error&) {
  std::this_thread::yield();  // to whoever has ended the runtime, and now fails this work
}

c10::intrusive_ptr<c10::ivalue::Future> Work::getFuture() {
  require_no_fork();
  const std::scoped_lock lock(mutex_);
  if (future_) return future_;
  if (!is_finished()) the_only<Futures>().open(c10::intrusive_ptr<Work>::reclaim_copy(this));
  future_ = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
  if (is_finished()) {
    future_marker()();
  } else if (order_ && has_python_lock()) {
    ticket_ = order_->take_ticket();
  }
  return future_;
}

// The caller holds the mutex.
std::function<void()> Work::future_marker() const {
  std::function<void()> mark = [future = future_, results = operation_.results, error = error_] {
    error ? future->setError(error) : future->markCompleted(results);
  };
  if (ticket_ == 0) return mark;
  return [order = order_, ticket = ticket_, mark] { order->run(ticket, mark); };
}

std::vector<Request> Work::take_requests() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(requests_, {});
}

void Work::hold(std::vector<Request> requests) {
  const std::scoped_lock lock(mutex_);
  if (!is_finished()) return requests_.swap(requests);
  for (Request& request : requests) request.detach();
}

void Work::set_error(const std::exception_ptr& error) {
  const std::scoped_lock lock(mutex_);
  if (!is_finishing_ && !error_) error_ = error;
}

// From here on the error does not change, and is read without the mutex.
void Work::finish() {
  std::unique_lock lock(mutex_);
  if (std::exchange(is_finishing_, true)) return;
  lock.unlock();
  try {
    if (!error_ && operation_.conclude) operation_.conclude();
  } catch (...) {
    error_ = std::current_exception();
  }
  c10d::Work::finish(error_);
  lock.lock();
  is_finished_.store(true, std::memory_order_release);
  for (Request& request : requests_) request.detach();
  if (future_) the_only<Futures>().complete(*this, future_marker());
}

}  // namespace copse::pytorch
