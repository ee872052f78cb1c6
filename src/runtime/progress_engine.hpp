#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "base/pacer.hpp"
#include "base/spin_lock.hpp"
#include "base/waiting.hpp"
#include "p2p/router.hpp"
#include "runtime/client.hpp"
#include "runtime/task.hpp"
#include "runtime/worker.hpp"

namespace copse::runtime {

// Keeps all communication moving while a thread waits for one part of it. Thread-safe. It holds no
// lock while it runs work, a callback or the host, which may take locks of their own.
//
// A turn visits the tasks that are ready, and one that is blocked. So its cost does not grow with
// the blocked ones, and each of those still learns in time of a failure.
class ProgressEngine : Immovable {
 public:
  // `router` is null if the ranks are not connected. `poll_host` may be empty.
  ProgressEngine(p2p::Router* router, WaitPolicy policy, std::function<void()> poll_host);
  ~ProgressEngine();

  WaitPolicy policy() const { return policy_; }
  Worker& worker() { return worker_; }

  // Null detaches the client, and then returns only once it handles no more events.
  void set_client(Client* client);
  Client* client();

  // From now on other ranks may wait, call by call, for this one's host to make progress.
  void expect_one_sided_calls() { serves_one_sided_calls_.store(true, std::memory_order_relaxed); }

  // Tasks

  // `make_work` gets the listener for the work's transfers. The work does at once what needs no
  // waiting, so the request may be complete on return. `request` is null for work that nobody waits
  // for, which reports a failure by revoking its call. `lane` may be null.
  void start(Request* request, Lane* lane, auto make_work) {
    auto task = std::make_unique<Task>(*this);
    task->work_ = make_work(*task);
    if (const std::optional<Outcome> outcome = begin(*task, request))
      enlist(std::move(task), *outcome, lane);
  }
  // The same for work that has no transfers. It needs no task if it is done at once.
  void start(Request& request, Lane& lane, std::unique_ptr<coll::Work> work);
  // Before a lane is destroyed.
  void close(Lane& lane);

  // Neither throws the request's error. test() gives everything a turn, unless it is complete.
  bool test(Request& request);
  void wait(Request& request);

  // Whether any task is unfinished. A thread sees those that it has started.
  bool has_tasks() const { return task_count_.load(std::memory_order_relaxed) > 0; }

  // Waiting

  // Drives a state machine of the calling thread's own to its end. `check` is called while it
  // waits, and may throw.
  template <class Machine>
  void run(Machine& machine, auto check) {
    for (Backoff backoff(policy_, machine.doorbell());;) {
      const Progress progress = machine.advance();
      if (progress == Progress::done) return;
      if (poll_for(machine) || progress == Progress::some) {
        backoff.reset();
      } else if (!backoff.spin()) {
        router_->throw_if_rank_is_lost();
        check();
        take_idle_turn(backoff) ? backoff.reset() : rest(backoff);
      }
    }
  }
  void run(auto& machine) {
    run(machine, [] {});
  }

  // Waits for something that tasks or other ranks bring about. It stops at the first `true`.
  void wait_until(auto&& is_done) { wait_until(doorbell(), is_done); }
  void wait_until(Doorbell& bell, auto&& is_done) {
    for (Backoff backoff(policy_, bell); !is_done();) {
      if (backoff.is_spinning() || !is_hosts_turn(backoff) ? take_turn() : progress()) {
        backoff.reset();
      } else if (!backoff.spin()) {
        if (is_done()) return;
        rest(backoff);
      }
    }
  }

  // Turns. Each function is true if anything has moved.

  // Gives only the messages within the node a turn.
  bool poll_node();
  // Gives messages, the client's events and the tasks one turn each. Any thread may call it.
  bool advance();
  // As advance(), on a thread of the program's. It also runs the client's callbacks.
  bool take_turn() {
    count_turn();
    const bool moved = advance();
    return (has_client() && ClientCall::run_callbacks()) || moved;
  }
  // As take_turn(), and then lets the host make progress once.
  bool progress() {
    host_turns_.note_turn();
    return take_turn_with_host();
  }
  // As progress(), for a program that polls. If ranks share cores and nothing moves, it yields.
  bool poll();
  // After a call that may not have had to wait, which must not starve the host.
  void catch_up() {
    host_turns_.catch_up([this] { take_turn_with_host(); });
  }

 private:
  friend Task;
  friend Worker;

  // What one advance of a task has found.
  struct Outcome {
    Progress progress = Progress::none;
    bool releases_caller = false;
    bool needs_polling = true;
    bool awaits_messages = false;
  };

  Doorbell& doorbell() { return router_ != nullptr ? router_->doorbell() : silent_doorbell_; }
  bool has_client() const { return has_client_.load(std::memory_order_seq_cst); }
  // A client may be sent something at any time.
  bool has_work();
  std::uint64_t turns() const { return turns_.load(std::memory_order_relaxed); }
  void count_turn() { turns_.store(turns() + 1, std::memory_order_relaxed); }
  bool take_turn_with_host();
  bool is_hosts_turn(const Backoff& backoff) const;
  bool take_idle_turn(const Backoff& backoff);
  void rest(Backoff& backoff) const;
  template <class Machine>
  bool poll_for(const Machine& machine) {
    if constexpr (Machine::uses_messages) {
      const coll::Awaited awaited = machine.awaited();
      if (awaited != coll::Awaited::memory)
        return awaited == coll::Awaited::network ? poll_router() : poll_node();
    }
    return false;
  }
  bool poll_router();
  bool deliver_events();

  // In progress_engine_tasks.cpp.
  std::optional<Outcome> begin(Task& task, Request* request);
  void enlist(std::unique_ptr<Task> task, Outcome outcome, Lane* lane);
  bool advance_tasks();
  void spin_on(Request& request);
  void wake(Request& request);
  Outcome advance(Task& task) noexcept;
  void alert_worker();
  void put_back(Task& task, Outcome outcome, std::unique_lock<SpinLock>& lock);
  // The caller of these holds the lock.
  void wake(Task& task);
  void take(Task& task);
  void leave_lane(Task& task);

  p2p::Router* router_;
  WaitPolicy policy_;
  std::function<void()> poll_host_;
  Pacer<> host_turns_;
  std::atomic<bool> serves_one_sided_calls_{false};  // orders nothing
  Doorbell silent_doorbell_;
  // The turns of the program's threads. It orders nothing, and may miss a count.
  std::atomic<std::uint64_t> turns_{0};

  SpinLock mutex_;  // guards the tasks. A transport's lock may be held while it is taken
  std::atomic<std::size_t> task_count_{0};  // read without the lock only as a hint
  IntrusiveList<Task> ready_;
  IntrusiveList<Task> blocked_;

  std::atomic<bool> has_client_{false};  // spares the lock, and pairs with the worker's flag
  SpinLock client_mutex_;
  Client* client_ = nullptr;

  Worker worker_;
  std::atomic<bool> lacks_worker_{false};  // its thread could not be started. It orders nothing
};

}  // namespace copse::runtime
