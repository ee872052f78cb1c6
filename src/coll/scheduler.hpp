#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>

#include "base/waiting.hpp"
#include "p2p/endpoint.hpp"

namespace copse::coll {

class Request;

// Keeps everything moving while a thread waits for one thing. Thread-safe, and it holds no lock
// while it runs a notifier, an operator or the host's `idle`, which may take locks of their own.
class Scheduler : Pinned {
 public:
  Scheduler(p2p::Endpoint& endpoint, WaitPolicy policy, std::function<void()> idle)
      : endpoint_(endpoint), policy_(policy), idle_(std::move(idle)) {}

  WaitPolicy policy() const { return policy_; }

  // Drives an algorithm of the calling thread's own to its end.
  template <class Machine>
  void run(Machine& machine) {
    for (Backoff backoff(policy_, machine.doorbell());;) {
      const Progress progress = machine.advance();
      if (progress == Progress::done) return;
      if (progress == Progress::some || (Machine::uses_messages && poll())) {
        backoff.reset();
      } else if (!backoff.spin()) {
        this->progress() ? backoff.reset() : backoff.rest();
      }
    }
  }

  // Waits for something that requests or other ranks bring about.
  void wait_until(Doorbell& doorbell, auto is_done) {
    for (Backoff backoff(policy_, doorbell); !is_done();) {
      if (backoff.spin() ? take_turn() : progress()) {
        backoff.reset();
      } else if (!backoff.is_spinning() && !is_done()) {
        backoff.rest();
      }
    }
  }

  void add(Request& request);
  bool has_requests() const { return request_count_.load(std::memory_order_seq_cst) > 0; }

  // Gives messages and requests one turn each. True if any moved.
  bool advance();
  // The same on a thread of the program's, which is counted.
  bool take_turn() {
    turns_.store(turns() + 1, std::memory_order_relaxed);
    return advance();
  }
  std::uint64_t turns() const { return turns_.load(std::memory_order_relaxed); }
  // That, and a turn for the host runtime.
  bool progress();

 private:
  bool poll();
  bool advance_requests();

  p2p::Endpoint& endpoint_;
  WaitPolicy policy_;
  std::function<void()> idle_;
  std::atomic<std::size_t> request_count_{0};  // spares the lock, and pairs with Standby's flag
  std::atomic<std::uint64_t> turns_{0};        // orders nothing, and may miss a count
  std::mutex mutex_;
  std::list<Request*> requests_;  // less those that some thread is advancing
};

}  // namespace copse::coll
