// Which collective a rank is in, kept so that another thread can tell.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "coll/group.hpp"

namespace copse::observe {

// What all ranks must have alike in a call, as far as it costs nothing to know.
struct alignas(8) CallKind {
  Op op = Op::barrier;
  Form form = Form::blocking;
  int root = 0;

  bool operator==(const CallKind&) const = default;
};

// One call on one communicator.
struct CallRecord {
  enum class State : std::uint8_t { over, inside, awaited };

  std::uint64_t number = 0;  // from 1 on, and alike on all ranks
  CallKind kind{};
  const void* site = nullptr;
  State state = State::over;
};

// A copy of what a tracker knows.
struct Snapshot {
  std::uint64_t serial = 0;  // of the tracker
  // `group` and `context` are empty if the communicator has no context id.
  std::shared_ptr<const coll::Group> group{};
  std::optional<std::uint64_t> context{};
  std::string given_name{};
  CallRecord call{};
  std::uint64_t waits = 0;  // how many waits have begun on the communicator

  // The given name, or else one that is made from the context id, and so is alike on all ranks.
  std::string communicator() const;
};

class CallTracker;

// All the trackers of a process. Thread-safe.
class CallTrackers : Immovable {
 public:
  // The calls that threads are in or wait for.
  std::vector<Snapshot> active_calls() const;

  // One of the active calls, or else the last call, if there has been any.
  std::optional<Snapshot> latest() const;

  // The last call that has begun on a communicator. Its number is 0 if there is none.
  CallRecord last_on(std::uint64_t context) const;

  // As Snapshot::communicator.
  std::string name_of(std::uint64_t context) const;

  void note_finishing() { is_finishing_.store(true, std::memory_order_relaxed); }
  bool is_finishing() const { return is_finishing_.load(std::memory_order_relaxed); }

 private:
  friend CallTracker;

  struct Freed {
    std::optional<std::uint64_t> context;
    CallRecord last;
  };

  std::atomic<const CallTracker*> latest_{nullptr};  // dereferenced only under the mutex
  std::atomic<bool> is_finishing_{false};            // orders nothing
  mutable std::mutex mutex_;
  std::vector<CallTracker*> live_;
  std::uint64_t serials_ = 0;
  // A ring of the last calls of freed communicators. A rank may have finished a call and freed its
  // communicator while others are still in that call. It cannot get far ahead of them, since making
  // another communicator needs them too.
  std::array<Freed, 64> freed_{};
  std::size_t freed_count_ = 0;
  std::optional<Snapshot> freed_latest_;
};

// One rank's progress through the calls of one communicator.
class CallTracker : Immovable {
 public:
  explicit CallTracker(CallTrackers& trackers);
  // Tracks the starts of the persistent call that `parent` is setting up, and is made by the thread
  // in that call. The starts are watched for stalls only if `parent` has a context id.
  CallTracker(const CallTracker& parent, std::uint64_t call_number);
  ~CallTracker();

  // For one thread at a time. A call that has failed does not count, as other ranks may lack it.
  [[gnu::always_inline]] void enter(CallKind kind, const void* site) {
    kind_.store(kind, std::memory_order_relaxed);
    site_.store(site, std::memory_order_relaxed);
    steps_.store(steps() | 1, std::memory_order_release);
    if (trackers_.latest_.load(std::memory_order_relaxed) != this)
      trackers_.latest_.store(this, std::memory_order_relaxed);
  }
  [[gnu::always_inline]] void leave(bool counts) {
    if (steps() % 2 == 0) return;  // an error handler has made a call within this one
    steps_.store(counts ? steps() + 1 : steps() - 1, std::memory_order_relaxed);
  }

  bool is_in_call() const { return steps() % 2 == 1; }
  const void* site() const { return site_.load(std::memory_order_relaxed); }

  // Any thread may call the functions below.
  CallRecord last() const;

  // Of several calls that a thread waits for at once, the last one is kept.
  void await(CallRecord call);
  void end_waiting();

  void identify(std::shared_ptr<const coll::Group> group, std::uint64_t context);
  void rename(std::string name);
  // As Snapshot::communicator.
  std::string name() const;

 private:
  friend CallTrackers;

  std::uint64_t steps() const { return steps_.load(std::memory_order_relaxed); }
  // The caller holds the mutex of `trackers_`.
  Snapshot snapshot() const;

  CallTrackers& trackers_;
  // Counts entries and exits, and so is odd during a call. The store on entry releases `kind_` and
  // `site_`, and last() acquires it. A reader may see the kind and site of the next call, but not
  // on a rank that is stuck.
  std::atomic<std::uint64_t> steps_{0};
  std::atomic<CallKind> kind_{};
  std::atomic<const void*> site_{nullptr};
  // The mutex of `trackers_` guards the members below.
  std::size_t position_ = 0;
  std::uint64_t serial_ = 0;
  std::shared_ptr<const coll::Group> group_;
  std::optional<std::uint64_t> context_;
  std::string name_;
  std::optional<CallRecord> awaited_;
  std::uint64_t waits_ = 0;
};

}  // namespace copse::observe
