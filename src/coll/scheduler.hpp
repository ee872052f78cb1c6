#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include "base/pacer.hpp"
#include "base/waiting.hpp"
#include "coll/chore.hpp"
#include "p2p/endpoint.hpp"

namespace copse::coll {

// Keeps everything moving while a thread waits for one thing. Thread-safe, and it holds no lock
// while it runs a notifier, an operator or the host's `idle`, which may take locks of their own.
class Scheduler : Pinned {
 public:
  Scheduler(p2p::Endpoint& endpoint, WaitPolicy policy, std::function<void()> idle)
      : endpoint_(endpoint), policy_(policy), idle_(std::move(idle)), host_turns_(!policy.spin) {}

  // The C++ API, while it runs on this engine. None of its functions throws.
  class Guest {
   public:
    // On any thread, but on one at a time, whenever the endpoint has news.
    virtual void hear_news() = 0;
    // On a thread that is in a call of the guest's. True if it has done anything.
    virtual bool call_back() = 0;
    // On such a thread, in place of the host's, which may not be fit for it.
    virtual void idle() = 0;

   protected:
    ~Guest() = default;
  };

  enum class Callbacks : std::uint8_t { run, held };

  // Marks this thread as being in a call of a guest's or, with null, as not.
  class Calling : Pinned {
   public:
    explicit Calling(Guest* guest, Callbacks callbacks = Callbacks::run)
        : outer_(std::exchange(called_, guest)),
          outers_callbacks_(std::exchange(callbacks_, callbacks)) {}
    ~Calling() {
      called_ = outer_;
      callbacks_ = outers_callbacks_;
    }

   private:
    Guest* outer_;
    Callbacks outers_callbacks_;
  };

  // Null ends the stay, and then returns only once the guest hears no more.
  void host(Guest* guest);

  WaitPolicy policy() const { return policy_; }

  // Drives an algorithm of the calling thread's own to its end. `throw_if_revoked` is called while
  // it waits.
  template <class Machine>
  void run(Machine& machine, auto throw_if_revoked) {
    for (Backoff backoff(policy_, machine.doorbell());;) {
      const Progress progress = machine.advance();
      if (progress == Progress::done) return;
      if (progress == Progress::some || (Machine::uses_messages && poll())) {
        backoff.reset();
      } else if (!backoff.spin()) {
        endpoint_.throw_if_rank_is_lost();
        throw_if_revoked();
        this->progress() ? backoff.reset() : backoff.rest();
      }
    }
  }

  void run(auto& machine) {
    run(machine, [] {});
  }

  // Waits for something that requests or other ranks bring about. It stops at the first `true`.
  void wait_until(Doorbell& doorbell, auto&& is_done) {
    for (Backoff backoff(policy_, doorbell); !is_done();) {
      if (backoff.is_spinning() ? take_turn() : progress()) {
        backoff.reset();
      } else if (!backoff.spin()) {
        if (is_done()) return;
        backoff.rest();
      }
    }
  }

  void add(Chore& chore);
  // A guest may be sent something at any time.
  bool has_work() const { return has_requests() || has_guest(); }

  // Gives messages and requests one turn each. True if any moved.
  bool advance();
  // The same on a thread of the program's, which is counted.
  bool take_turn() {
    turns_.store(turns() + 1, std::memory_order_relaxed);
    const bool moved = advance();
    return (has_guest() && call_back()) || moved;
  }
  std::uint64_t turns() const { return turns_.load(std::memory_order_relaxed); }
  // That, and a turn for the host runtime.
  bool progress() {
    host_turns_.note_turn();
    return take_all_turns();
  }
  // For calls that never have to wait, which must not starve the host runtime.
  void catch_up() {
    for (int turns = host_turns_.take_turns(); turns > 0; --turns) take_all_turns();
  }

 private:
  bool has_requests() const { return request_count_.load(std::memory_order_seq_cst) > 0; }
  bool has_guest() const { return has_guest_.load(std::memory_order_seq_cst); }
  bool take_all_turns();
  bool poll();
  bool tell_news();
  static bool call_back();
  bool advance_requests();

  static inline constinit thread_local Guest* called_ = nullptr;
  static inline constinit thread_local Callbacks callbacks_ = Callbacks::run;

  p2p::Endpoint& endpoint_;
  WaitPolicy policy_;
  std::function<void()> idle_;
  Pacer host_turns_;
  // These two spare the locks, and pair with the worker's flag.
  std::atomic<std::size_t> request_count_{0};
  std::atomic<bool> has_guest_{false};
  std::atomic<std::uint64_t> turns_{0};  // orders nothing, and may miss a count
  std::mutex mutex_;
  ChoreQueue requests_;  // less those that some thread is advancing
  std::mutex guest_mutex_;
  Guest* guest_ = nullptr;
};

}  // namespace copse::coll
