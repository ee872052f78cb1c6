#include "pytorch/work.hpp"

#include <thread>
#include <utility>

#include "pytorch/futures.hpp"
#include "pytorch/process.hpp"

namespace copse::pytorch {

bool is_callers_mistake(const Error& error) {
  const Fault fault = error.fault();
  return fault == Fault::argument || fault == Fault::rank || fault == Fault::tag ||
         fault == Fault::setting;
}

std::exception_ptr python_error(const Error& error) {
  const c10::SourceLocation place{__func__, __FILE__, __LINE__};
  const std::string message = c10::str("copse: ", error.what());
  return is_callers_mistake(error) ? std::make_exception_ptr(c10::ValueError(place, message))
                                   : std::make_exception_ptr(c10::DistBackendError(place, message));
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
    if (timeout <= kNoTimeout) timeout = timeout_;
    try {
      wait_for_requests(timeout);
      wait_for_finish(timeout);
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

// The profile counts a wait for a request, but not one for a condition. A request's own error has
// gone to its notifier. A receive that times out is cancelled, or it would take a later one's
// message.
void Work::wait_for_requests(Milliseconds timeout) {
  std::vector<Request> requests = take_requests();
  for (Request& request : requests) {
    try {
      timeout > kNoTimeout ? request.wait(timeout) : request.wait();
    } catch (const Error&) {
      if (request.is_done()) continue;
      request.cancel();
      hold(std::move(requests));
      throw;
    }
  }
}

// For earlier calls of the group, or for requests that another thread has taken.
void Work::wait_for_finish(Milliseconds timeout) {
  const std::shared_ptr<const Runtime> runtime = runtime_.lock();
  if (is_finished() || !runtime) return;
  const Clock::time_point began = Clock::now();
  runtime->serve_until([&] {
    const auto waited = std::chrono::duration_cast<Milliseconds>(Clock::now() - began);
    return is_finished() || (timeout > kNoTimeout && waited >= timeout);
  });
  if (is_finished()) return;
  throw Error(Fault::timeout,
              c10::str("timed out after ", timeout.count(), " ms in ", operation_.title,
                       ", which waits for an earlier call or another thread's wait"));
}

void Work::serve_until(const std::function<bool()>& is_enough) {
  std::vector<Request> requests = take_requests();
  try {
    for (Request& request : requests) request.wait_unless(is_enough);
    if (const std::shared_ptr<const Runtime> runtime = runtime_.lock())
      runtime->serve_until(is_enough);
  } catch (const Error&) {
    std::this_thread::yield();  // to whoever has ended the runtime, and now fails this work
  }
  if (!requests.empty()) hold(std::move(requests));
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
