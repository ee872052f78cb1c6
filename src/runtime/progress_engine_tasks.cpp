// How the progress engine schedules its tasks, and completes their requests.
#include "base/log.hpp"
#include "runtime/progress_engine.hpp"

namespace copse::runtime {

// Once the transfer is done, another thread may finish the task and destroy it.
void Task::on_completion(p2p::Transfer& transfer) noexcept {
  const std::scoped_lock lock(engine_.mutex_);
  engine_.wake(*this);
  transfer.mark_done();
}

ProgressEngine::~ProgressEngine() {
  worker_.stop();
  for (IntrusiveList<Task>* const list : {&ready_, &blocked_}) {
    while (Task* const task = list->front()) {
      list->remove(*task);
      delete task;
    }
  }
}

// The work goes as soon as it is done, since the next in its lane is waiting for its channel.
ProgressEngine::Outcome ProgressEngine::advance(Task& task) noexcept {
  try {
    const Progress progress = task.work_->advance();
    if (progress != Progress::done) {
      const bool may_release = progress == Progress::none && task.request_ != nullptr &&
                               !lacks_worker_.load(std::memory_order_relaxed);
      return {progress, may_release && task.work_->releases_caller(), task.work_->needs_polling(),
              task.work_->awaited() != coll::Awaited::memory};
    }
  } catch (...) {
    if (task.request_ != nullptr) task.request_->set_error(Error::current());
  }
  task.work_.reset();
  return {Progress::done};
}

void ProgressEngine::start(Request& request, Lane& lane, std::unique_ptr<coll::Work> work) {
  Task trial(*this);
  trial.work_ = std::move(work);
  const std::optional<Outcome> outcome = begin(trial, &request);
  if (!outcome) return;
  auto task = std::make_unique<Task>(*this);
  task->work_ = std::move(trial.work_);
  task->request_ = &request;
  enlist(std::move(task), *outcome, &lane);
}

// Empty if the task is done, and its request complete.
std::optional<ProgressEngine::Outcome> ProgressEngine::begin(Task& task, Request* request) {
  task.request_ = request;
  if (request != nullptr) {
    request->is_complete_.store(false, std::memory_order_relaxed);
    request->error_.reset();
    request->doorbell_ = &task.work_->doorbell();
  }
  Outcome outcome = advance(task);
  const auto is_free = [&] { return !task.work_ || !task.work_->holds_starter(); };
  if (!is_free()) {
    wait_until([&] {
      outcome = advance(task);
      return is_free();
    });
  }
  if (outcome.progress != Progress::done) return outcome;
  if (request != nullptr) request->finish();
  return {};
}

void ProgressEngine::enlist(std::unique_ptr<Task> task, Outcome outcome, Lane* lane) {
  task->arithmetic_ = Arithmetic::current();
  std::unique_lock lock(mutex_);
  task_count_.store(task_count_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (task->request_ != nullptr) task->request_->task_ = task.get();
  if (lane != nullptr) {
    task->is_in_lane_ = true;
    task->lane_ = lane;
    task->before_ = std::exchange(lane->last, task.get());
    if (task->before_ != nullptr) {
      task->before_->after_ = task.get();
      task->before_->lane_ = nullptr;
    }
  }
  put_back(*task.release(), outcome, lock);
  alert_worker();
}

// Without the worker, tasks move only in the program's calls, and none releases its caller.
void ProgressEngine::alert_worker() {
  if (lacks_worker_.load(std::memory_order_relaxed)) return;
  const std::optional<Error> error = error_from([&] { worker_.alert(); });
  if (error && !lacks_worker_.exchange(true, std::memory_order_relaxed))
    notice(fmt::format(
        "cannot start a thread ({}), so calls move only while the program waits for them",
        error->what()));
}

void ProgressEngine::close(Lane& lane) {
  const std::scoped_lock lock(mutex_);
  if (lane.last != nullptr) lane.last->lane_ = nullptr;
}

void ProgressEngine::leave_lane(Task& task) {
  if (task.lane_ != nullptr) task.lane_->last = task.before_;
  if (task.before_ != nullptr) {
    task.before_->after_ = task.after_;
    task.before_->lane_ = task.lane_;
  }
  if (task.after_ != nullptr) {
    task.after_->before_ = task.before_;
    wake(*task.after_);
  }
}

void ProgressEngine::wake(Task& task) {
  if (task.state_ == Task::State::running) task.is_woken_ = true;
  if (task.state_ != Task::State::blocked) return;
  blocked_.remove(task);
  ready_.push_back(task);
  task.state_ = Task::State::ready;
}

void ProgressEngine::wake(Request& request) {
  const std::scoped_lock lock(mutex_);
  if (request.task_ != nullptr) wake(*request.task_);
}

void ProgressEngine::take(Task& task) {
  ready_.remove(task);
  task.state_ = Task::State::running;
  task.is_woken_ = false;
}

// Ends a task's run, and releases the lock.
void ProgressEngine::put_back(Task& task, Outcome outcome, std::unique_lock<SpinLock>& lock) {
  const bool is_done = outcome.progress == Progress::done;
  Request* const completed =
      is_done || outcome.releases_caller ? std::exchange(task.request_, nullptr) : nullptr;
  if (completed != nullptr) completed->task_ = nullptr;
  if (is_done) {
    leave_lane(task);
    task_count_.store(task_count_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
  } else {
    const bool is_blocked = outcome.progress == Progress::none && !task.is_woken_ &&
                            (task.before_ != nullptr || !outcome.needs_polling);
    task.state_ = is_blocked ? Task::State::blocked : Task::State::ready;
    (is_blocked ? blocked_ : ready_).push_back(task);
  }
  lock.unlock();
  if (is_done) delete &task;
  if (completed != nullptr) completed->finish();
}

// A task that is done makes room for one more visit, so a lane runs on for as long as it can.
bool ProgressEngine::advance_tasks() {
  bool moved = false;
  std::unique_lock lock(mutex_);
  if (!blocked_.empty()) wake(*blocked_.front());
  for (std::size_t visits = ready_.size(); visits > 0 && !ready_.empty();) {
    Task& task = *ready_.front();
    take(task);
    lock.unlock();
    const Arithmetic::Scope as_started(task.arithmetic_);
    const Outcome outcome = advance(task);
    moved |= outcome.progress != Progress::none || outcome.releases_caller;
    lock.lock();
    if (outcome.progress != Progress::done || task.after_ == nullptr) --visits;
    put_back(task, outcome, lock);
    if (visits > 0) lock.lock();
  }
  return moved;
}

// A lone collective in shared memory needs no turns, so it runs as a blocking call would.
void ProgressEngine::spin_on(Request& request) {
  std::unique_lock lock(mutex_);
  Task* const task = request.task_;
  if (task == nullptr || !task->is_in_lane_ || task->state_ != Task::State::ready ||
      task_count_.load(std::memory_order_relaxed) > 1 || has_client()) {
    return;
  }
  take(*task);
  lock.unlock();
  const Arithmetic::Scope as_started(task->arithmetic_);
  Outcome outcome;
  for (Backoff backoff(policy_, *request.doorbell_);;) {
    count_turn();
    outcome = advance(*task);
    if (outcome.progress == Progress::done || outcome.releases_caller || outcome.awaits_messages)
      break;
    if (outcome.progress == Progress::some) {
      backoff.reset();
    } else if (!backoff.spin()) {
      break;
    }
  }
  lock.lock();
  put_back(*task, outcome, lock);
}

bool ProgressEngine::test(Request& request) {
  if (request.is_complete()) return true;
  wake(request);
  poll();
  return request.is_complete();
}

// The awaited task is visited in every turn, even if it is blocked, since it may release its
// caller.
void ProgressEngine::wait(Request& request) {
  if (request.is_complete()) return;
  spin_on(request);
  wait_until(*request.doorbell_, [&] {
    if (request.is_complete()) return true;
    wake(request);
    return false;
  });
}

}  // namespace copse::runtime
