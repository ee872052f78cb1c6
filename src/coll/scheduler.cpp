#include "coll/scheduler.hpp"

#include "coll/request.hpp"

namespace copse::coll {

void Scheduler::add(Request& request) {
  const std::scoped_lock lock(mutex_);
  requests_.push_back(&request);
  request_count_.fetch_add(1, std::memory_order_seq_cst);
}

bool Scheduler::advance() {
  const bool moved = poll();
  return (has_requests() && advance_requests()) || moved;
}

bool Scheduler::progress() {
  const bool moved = take_turn();
  if (idle_) idle_();
  return moved;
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
  std::list<Request*> taken;
  {
    const std::scoped_lock lock(mutex_);
    taken.swap(requests_);
  }
  std::list<Request*> finished;
  bool moved = false;
  for (auto next = taken.begin(); next != taken.end();) {
    const auto request = next++;
    const Progress progress = (*request)->advance();
    moved |= progress != Progress::none;
    if (progress == Progress::done) finished.splice(finished.end(), taken, request);
  }
  {
    const std::scoped_lock lock(mutex_);
    requests_.splice(requests_.begin(), taken);
  }
  request_count_.fetch_sub(finished.size(), std::memory_order_relaxed);
  for (Request* request : finished) request->finish();
  return moved;
}

}  // namespace copse::coll
