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
    Progress progress = machine.advance();
    if (progress == Progress::done) return;
    for (Backoff backoff(policy_, machine.doorbell()); progress != Progress::done;
         progress = machine.advance()) {
      if (progress == Progress::some || (Machine::uses_messages && poll())) {
        backoff.reset();
      } else if (!backoff.spin()) {
        this->progress() ? backoff.reset() : backoff.rest();
      }
    }
  }

  void add(Request& request);

  // Gives messages, requests and the host runtime one turn each. True if any of ours moved.
  bool progress();

 private:
  bool poll();
  bool advance_requests();

  p2p::Endpoint& endpoint_;
  WaitPolicy policy_;
  std::function<void()> idle_;
  std::atomic<std::size_t> request_count_{0};  // only a hint that spares the lock
  std::mutex mutex_;
  std::list<Request*> requests_;  // less those that some thread is advancing
};

}  // namespace copse::coll
