#include "runtime/progress_engine.hpp"

#include <sched.h>

namespace copse::runtime {

ProgressEngine::ProgressEngine(p2p::Router* router, WaitPolicy policy,
                               std::function<void()> poll_host)
    : router_(router),
      policy_(policy),
      poll_host_(std::move(poll_host)),
      host_turns_(!policy.spin),
      worker_(*this) {}

void ProgressEngine::set_client(Client* client) {
  const std::scoped_lock lock(client_mutex_);
  client_ = client;
  has_client_.store(client != nullptr, std::memory_order_seq_cst);
}

Client* ProgressEngine::client() {
  const std::scoped_lock lock(client_mutex_);
  return client_;
}

bool ProgressEngine::has_work() {
  const std::scoped_lock lock(mutex_);
  return has_tasks() || has_client();
}

bool ProgressEngine::advance() {
  bool moved = poll_router();
  if (has_client() && router_->endpoint().has_events()) moved |= deliver_events();
  return (has_tasks() && advance_tasks()) || moved;
}

bool ProgressEngine::take_turn_with_host() {
  const bool moved = take_turn();
  if (Client* const client = has_client() ? ClientCall::client() : nullptr) {
    const ClientCall outside(nullptr);
    client->poll_host();
  } else if (poll_host_) {
    poll_host_();
  }
  return moved;
}

bool ProgressEngine::poll() {
  if (progress()) return true;
  if (!policy_.spin) sched_yield();
  return false;
}

// Where ranks share cores, a poll of the host costs all that wait for this core, and an MPI may
// also yield in it. So the host is polled only before every eighth rest (bench/race), unless
// other ranks may be waiting for it or this one only sleeps anyway.
bool ProgressEngine::is_hosts_turn(const Backoff& backoff) const {
  return policy_.spin || (backoff.rests() + 1) % 8 == 0 || backoff.is_armed() ||
         serves_one_sided_calls_.load(std::memory_order_relaxed);
}

// A one-sided call wakes no sleeping rank, so each would take a whole sleep (bench/sweep -n 3).
void ProgressEngine::rest(Backoff& backoff) const {
  if (policy_.spin || !serves_one_sided_calls_.load(std::memory_order_relaxed))
    return backoff.rest();
  sched_yield();
}

bool ProgressEngine::take_idle_turn(const Backoff& backoff) {
  if (is_hosts_turn(backoff)) return progress();
  return (has_tasks() || has_client()) && take_turn();
}

bool ProgressEngine::poll_node() try {
  return router_->endpoint().poll_node();
} catch (const Error&) {
  return false;
}

// A failure is reported by the collectives that need messages. The others go on.
bool ProgressEngine::poll_router() {
  try {
    return router_ != nullptr && router_->poll();
  } catch (const Error&) {
    return false;
  }
}

bool ProgressEngine::deliver_events() {
  const std::unique_lock lock(client_mutex_, std::try_to_lock);
  if (!lock || client_ == nullptr) return false;
  client_->handle_events();
  return true;
}

}  // namespace copse::runtime
