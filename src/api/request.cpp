#include "copse/request.hpp"

#include <algorithm>

#include "api/api_request.hpp"
#include "api/instance.hpp"
#include "base/clock.hpp"
#include "base/units.hpp"

namespace copse {

void Request::let_go() noexcept {
  if (is_done() || !operation_->uses_programs_memory()) return;
  try {
    operation_->cancel();
    operation_->await({});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nothing moves any more
  }
}

bool Request::is_done() const { return !operation_ || operation_->is_done(); }

Status Request::status() const {
  if (sent_) return {sent_->source, sent_->tag, sent_->bytes, sent_->context};
  if (!is_done()) fail(Fault::request, "a request has no status until it is done");
  return operation_ ? operation_->status() : Status();
}

// A callback may replace this request while its operation is polled or awaited.
bool Request::test() {
  if (!operation_) return true;
  const api::ApiRequest::Pointer operation = operation_;
  if (!operation->is_done()) {
    operation->instance().require_unclosed();
    operation->instance().poll();
    if (!operation->is_done_for_waiter()) return false;
  }
  if (const auto& error = operation->status().error) throw Error(*error);
  return true;
}

Status Request::wait() {
  if (!operation_) return status();
  api::ApiRequest::Pointer kept;
  api::ApiRequest& operation = *operation_;
  if (!operation.is_done()) {
    kept = operation_;
    operation.await({});
  }
  const Status& status = operation.status();
  if (status.error) throw Error(*status.error);
  return status;
}

Status Request::wait(std::chrono::milliseconds timeout) {
  const api::ApiRequest::Pointer operation = operation_;
  if (!operation) return status();
  const auto deadline = Clock::now() + Seconds(timeout);
  if (!wait_unless([&] { return Clock::now() >= deadline; })) {
    fail(Fault::timeout, "timed out after {} in {}", format_seconds(Seconds(timeout).count()),
         operation->describe_delay());
  }
  return Request(operation).wait();
}

bool Request::wait_unless(const std::function<bool()>& gives_up) {
  if (is_done()) return true;
  const api::ApiRequest::Pointer operation = operation_;
  operation->await([&] {
    const runtime::ClientCall outside(nullptr);  // the program's condition may call the MPI
    return gives_up();
  });
  return operation->is_done();
}

bool Request::cancel() { return !is_done() && operation_->cancel(); }

void Request::detach() {
  if (!is_done()) operation_->detach(operation_);
  operation_.reset();
  sent_.reset();
}

void wait_all(std::span<Request> requests) {
  std::optional<Error> first;
  for (Request& request : requests) {
    try {
      if (request.operation_ && !request.operation_->has_succeeded()) request.wait();
    } catch (const Error& error) {
      if (!first) first = error;
    }
  }
  if (first) throw Error(*first);
}

Finished wait_any(std::span<Request> requests) {
  auto found = requests.end();
  const auto is_any_done = [&] {
    if (std::ranges::none_of(requests, &Request::operator bool))
      fail(Fault::request, "wait_any: all the requests are empty");
    found = std::ranges::find_if(requests, [](const Request& request) {
      return request.sent_ || (request.operation_ && request.operation_->is_done_for_waiter());
    });
    return found != requests.end();
  };
  if (!is_any_done()) {
    const api::ApiRequest::Pointer some =
        std::ranges::find_if(requests, &Request::operator bool)->operation_;
    some->instance().wait_until(
        [&] { return is_any_done() || (some->instance().require_unclosed(), false); });
  }
  const Request taken = std::move(*found);
  return {static_cast<std::size_t>(found - requests.begin()), taken.status()};
}

Promise& Promise::operator=(Promise&& other) noexcept {
  const Promise old(std::exchange(operation_, std::move(other.operation_)));
  return *this;
}

Promise::~Promise() {
  if (!operation_ || !operation_->instance().is_open()) return;
  try {
    complete(
        {.error = Error(Fault::request, "a promise has been dropped before it was completed")});
  } catch (...) {
    operation_->instance().defer_error(Error::current());
  }
}

void Promise::complete(Status status) {
  if (!operation_) fail(Fault::request, "a promise can be completed only once");
  api::Instance& instance = operation_->instance();
  instance.require_open();
  operation_->set_outcome(std::move(status));
  operation_->end(operation_);
  instance.promises.fetch_sub(1, std::memory_order_release);
  operation_.reset();
}

}  // namespace copse
