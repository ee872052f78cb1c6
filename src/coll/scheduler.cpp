#include "coll/scheduler.hpp"

namespace copse::coll {

void Scheduler::add(Chore& chore) {
  const std::scoped_lock lock(mutex_);
  requests_.push(chore);
  request_count_.fetch_add(1, std::memory_order_seq_cst);
}

void Scheduler::host(Guest* guest) {
  const std::scoped_lock lock(guest_mutex_);
  guest_ = guest;
  has_guest_.store(guest != nullptr, std::memory_order_seq_cst);
}

bool Scheduler::advance() {
  bool moved = poll();
  if (has_guest() && endpoint_.has_news()) moved |= tell_news();
  return (has_requests() && advance_requests()) || moved;
}

bool Scheduler::take_all_turns() {
  const bool moved = take_turn();
  if (Guest* const guest = has_guest() ? called_ : nullptr) {
    const Calling outside(nullptr);
    guest->idle();
  } else if (idle_) {
    idle_();
  }
  return moved;
}

bool Scheduler::tell_news() {
  const std::unique_lock lock(guest_mutex_, std::try_to_lock);
  if (!lock || guest_ == nullptr) return false;
  guest_->hear_news();
  return true;
}

bool Scheduler::call_back() {
  return called_ != nullptr && callbacks_ == Callbacks::run && called_->call_back();
}

// A failure is reported by the collectives that need the endpoint. The others go on.
bool Scheduler::poll() {
  try {
    return endpoint_.poll();
  } catch (const Error&) {
    return false;
  }
}

bool Scheduler::advance_requests() {
  ChoreQueue taken;
  {
    const std::scoped_lock lock(mutex_);
    std::swap(taken, requests_);
  }
  ChoreQueue unfinished;
  ChoreQueue finished;
  bool moved = false;
  while (Chore* const chore = taken.pop()) {
    const Arithmetic::Scope as_started(chore->arithmetic());
    const Progress progress = chore->advance();
    moved |= progress != Progress::none;
    (progress == Progress::done ? finished : unfinished).push(*chore);
  }
  {
    const std::scoped_lock lock(mutex_);
    unfinished.append(requests_);
    requests_ = unfinished;
  }
  while (Chore* const chore = finished.pop()) {
    request_count_.fetch_sub(1, std::memory_order_relaxed);
    const Arithmetic::Scope as_started(chore->arithmetic());  // a notifier may start another
    chore->finish();
  }
  return moved;
}

}  // namespace copse::coll
