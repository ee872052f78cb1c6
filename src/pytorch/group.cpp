#include "pytorch/group.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "pytorch/process.hpp"

namespace copse::pytorch {
namespace {

// Of so many unfinished calls, some may only lack their callbacks, and so keep their tensors.
constexpr std::size_t calls_between_polls = 16;

// copse would skip such a call, and so not find out if it has data on another rank.
bool is_empty_on_all_ranks(const Collective& collective) {
  return collective.op != Op::alltoallv &&
         collective.input.bytes() + collective.output.bytes() == 0;
}

}  // namespace

Group::Group(std::weak_ptr<const Runtime> runtime, Communicator communicator,
             std::vector<int> job_ranks, Milliseconds timeout, std::string library)
    : runtime_(std::move(runtime)),
      rank_(communicator.rank()),
      job_ranks_(std::move(job_ranks)),
      library_(std::move(library)),
      timeout_(timeout),
      communicator_(std::move(communicator)) {}

Communicator Group::communicator() const {
  const std::scoped_lock lock(mutex_);
  if (!communicator_) throw Error(Fault::finished, "the process group has been destroyed");
  return communicator_;
}

bool Group::has_unfinished_collectives() const {
  const std::scoped_lock lock(mutex_);
  return !collectives_.empty();
}

// The engine enforces a collective's timeout, so a wait for one needs none of its own.
c10::intrusive_ptr<Work> Group::make_work(Operation operation) const {
  require_no_fork();
  const bool is_message = c10d::isP2POp(operation.type);
  return c10::make_intrusive<Work>(rank_, std::move(operation), runtime_,
                                   is_message ? timeout() : kNoTimeout,
                                   is_message ? nullptr : order_);
}

void Group::await_turn() try { order_->await_turn(timeout()); } catch (const Error& error) {
  revoke(error.what());
  std::rethrow_exception(python_error(error));
}

c10::intrusive_ptr<Work> Group::submit(Operation operation, std::span<Collective> collectives,
                                       Manner manner) {
  c10::intrusive_ptr<Work> work = make_work(std::move(operation));
  await_turn();
  const std::shared_ptr<const Runtime> runtime = runtime_.lock();
  const CallSite site = runtime ? runtime->python_site(library_) : CallSite();
  for (Collective& collective : collectives) {
    if (is_empty_on_all_ranks(collective)) collective = barrier();
    collective.site = site;
    collective.timeout = manner.timeout < kNoTimeout ? timeout() : manner.timeout;
  }
  calls_.fetch_add(1, std::memory_order_relaxed);

  std::unique_lock calling(calling_);
  if (!manner.is_async && !has_unfinished_collectives()) {
    run(*work, collectives);
    calling.unlock();
    work->finish();
  } else {
    start(work, collectives_, collectives.size(), [&](std::size_t i, Notifier notifier) {
      return communicator().start(collectives[i], std::move(notifier));
    });
    calling.unlock();
  }
  if (!manner.is_async) work->wait(kNoTimeout);
  return work;
}

c10::intrusive_ptr<Work> Group::send(const at::Tensor& tensor, int rank, int tag) {
  const Input data = input_of(tensor);
  auto work = make_work({"copse:send", c10d::OpType::SEND, {}, {tensor}, {}, job_rank(rank)});
  start(work, messages_, 1, [&](std::size_t, Notifier notifier) {
    return communicator().start_send(rank, tag, data, {}, std::move(notifier));
  });
  return work;
}

c10::intrusive_ptr<Work> Group::receive(const at::Tensor& tensor, int source, int tag) {
  const Output data = output_of(tensor);
  const auto type = source == any_source ? c10d::OpType::RECVANYSOURCE : c10d::OpType::RECV;
  auto work = make_work({"copse:recv", type, {tensor}, {}, {}, job_rank(source)});
  start(work, messages_, 1, [&](std::size_t, const Notifier& ended) {
    // The group's queue keeps the work until `ended` has run, and `ended` keeps the group.
    const auto check = [this, ended, &receive = *work, bytes = data.bytes()](Status status) {
      receive.set_source(status.source);
      if (status.is_cancelled) {
        status.error.emplace(Fault::timeout, receive.describe_message() + " has been given up");
      } else if (status.error ? status.error->fault() == Fault::truncated : status.bytes != bytes) {
        status.error.emplace(Fault::mismatch,
                             c10::str("rank ", job_rank(status.source), " has sent ", status.bytes,
                                      " bytes, but the tensor has ", bytes));
      }
      ended.callback(status);
    };
    return communicator().start_receive(source, tag, data, check);
  });
  return work;
}

void Group::fail(Work& work, const Error& error) {
  if (!is_callers_mistake(error)) has_failed_.store(true, std::memory_order_relaxed);
  work.set_error(python_error(error));
}

void Group::run(Work& work, std::span<const Collective> collectives) try {
  const Communicator used = communicator();
  for (const Collective& collective : collectives) used.run(collective);
} catch (...) {
  fail(work, Error::current());
}

// If a start fails, those before it may still be using the tensors. So the work stays queued.
void Group::start(const c10::intrusive_ptr<Work>& work, Queue& queue, std::size_t count,
                  const std::function<Request(std::size_t, Notifier)>& start_one) {
  std::unique_lock lock(mutex_);
  const auto entry = queue.insert(queue.end(), {work, count + 1});
  const bool polls = queue.size() % calls_between_polls == 0;
  lock.unlock();
  const auto notifier = [self = shared_from_this(), &queue, entry](const Status& status) {
    if (status.error) self->fail(*entry->work, *status.error);
    self->end_parts(queue, entry, 1);
  };
  std::vector<Request> requests;
  requests.reserve(count);
  std::optional<Error> error;
  try {
    while (requests.size() < count) requests.push_back(start_one(requests.size(), notifier));
  } catch (...) {
    fail(*work, error.emplace(Error::current()));
  }
  const std::size_t unstarted = count - requests.size();
  work->hold(std::move(requests));
  end_parts(queue, entry, unstarted + 1);
  if (error) std::rethrow_exception(python_error(*error));
  if (polls) work->isCompleted();
}

// Finishing a work and dropping its tensors may need Python's lock, so neither holds the mutex.
void Group::end_parts(Queue& queue, Queue::iterator entry, std::size_t parts) {
  Queue ended;
  std::unique_lock lock(mutex_);
  entry->open_parts -= parts;
  if (entry->open_parts > 0) return;
  if (&queue == &messages_) {
    ended.splice(ended.end(), queue, entry);
    lock.unlock();
    return entry->work->finish();
  }
  if (std::exchange(is_finishing_collectives_, true)) return;
  while (!queue.empty() && queue.front().open_parts == 0) {
    Work& first = *queue.front().work;
    lock.unlock();
    first.finish();
    lock.lock();
    ended.splice(ended.end(), queue, queue.begin());
  }
  is_finishing_collectives_ = false;
}

void Group::interrupt(const std::string& reason) {
  const std::unique_lock calling(calling_, std::try_to_lock);
  if (!calling) revoke(reason);
}

void Group::leave(const std::string& reason) {
  const std::scoped_lock calling(calling_);
  std::unique_lock lock(mutex_);
  const Communicator left = std::exchange(communicator_, {});
  lock.unlock();
  if (left) left.leave(reason);
}

void Group::revoke(const std::string& reason) {
  has_failed_.store(true, std::memory_order_relaxed);
  std::unique_lock lock(mutex_);
  const Communicator revoked = communicator_;
  lock.unlock();
  if (revoked) revoked.revoke(reason);
}

bool Group::is_broken() const {
  const std::scoped_lock lock(mutex_);
  const auto is_overdue = [](const Unfinished& call) { return call.work->is_overdue(); };
  return has_failed_.load(std::memory_order_relaxed) ||
         std::ranges::any_of(collectives_, is_overdue) ||
         std::ranges::any_of(messages_, is_overdue);
}

bool Group::is_over() const {
  const std::scoped_lock lock(mutex_);
  return !communicator_ && collectives_.empty() && messages_.empty();
}

void Group::fail_unfinished() {
  std::unique_lock lock(mutex_);
  Queue unfinished = collectives_;
  unfinished.insert(unfinished.end(), messages_.begin(), messages_.end());
  lock.unlock();
  for (const Unfinished& call : unfinished) {
    call.work->set_error(python_error({Fault::finished, "the process group has been destroyed"}));
    call.work->finish();
  }
}

}  // namespace copse::pytorch
