#include "coll/request.hpp"

#include <utility>

#include "coll/scheduler.hpp"

namespace copse::coll {

Request::Request(Scheduler& scheduler, Op kind, std::unique_ptr<Work> work, Notifier notifier)
    : scheduler_(scheduler),
      kind_(kind),
      work_(std::move(work)),
      doorbell_(work_->doorbell()),
      notifier_(std::move(notifier)) {
  advance() == Progress::done ? finish() : scheduler_.add(*this);
}

Request::~Request() { await(); }

bool Request::test() {
  if (status() == Status::pending) scheduler_.progress();
  if (status() == Status::pending) return false;
  if (error_) throw Error(*error_);
  return true;
}

void Request::wait() {
  await();
  test();
}

void Request::await() {
  scheduler_.wait_until(doorbell_, [&] { return status() != Status::pending; });
}

Progress Request::advance() noexcept {
  Progress progress = Progress::done;
  try {
    progress = work_->advance();
  } catch (...) {
    error_ = Error::current();
  }
  if (progress == Progress::done) work_.reset();
  return progress;
}

void Request::finish() noexcept {
  const Notifier notifier = std::exchange(notifier_, {});
  if (notifier) notifier(error_ ? &*error_ : nullptr);
  if (is_timed_.load(std::memory_order_relaxed)) end_time_ = QuickClock::now();
  status_.store(error_ ? Status::failed : Status::done, std::memory_order_release);
}

}  // namespace copse::coll
