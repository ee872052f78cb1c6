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
  CallKind call_kind{};
  const void* site = nullptr;
  State state = State::over;
};

// A copy of what a tracker knows.
struct Snapshot {
  std::uint64_t serial = 0;  // of the tracker
  // Both are null if the communicator has no identity.
  std::shared_ptr<const coll::Group> group{};
  std::optional<std::uint64_t> context{};
  std::string given_name{};
  CallRecord call_record{};
  std::uint64_t waits = 0;  // that have begun on the communicator

  // That name, or else one that the ranks share.
  std::string communicator() const;
};

class CallTracker;

// All the trackers of a process. Thread-safe.
class CallTrackers : Immovable {
 public:
  // The calls that threads are in or wait for.
  std::vector<Snapshot> halts() const;

  // One of those, or else the last call, if there has been any.
  std::optional<Snapshot> latest() const;

  // The last call that has begun on a communicator. Its number is 0 if there is none.
  CallRecord last_on(std::uint64_t context) const;

  void note_finishing() { is_finishing_.store(true, std::memory_order_relaxed); }
  bool is_finishing() const { return is_finishing_.load(std::memory_order_relaxed); }

 private:
  friend CallTracker;

  struct Departure {
    std::optional<std::uint64_t> context;
    CallRecord last;
  };

  std::atomic<const CallTracker*> latest_{nullptr};  // followed only under the mutex
  std::atomic<bool> is_finishing_{false};            // orders nothing
  mutable std::mutex mutex_;
  std::vector<CallTracker*> present_;
  std::uint64_t serials_ = 0;
  // A rank may have finished a call and freed its communicator while others are still in it.
  // It cannot get far ahead of them, since making another communicator needs them too.
  std::array<Departure, 64> departures_{};
  std::size_t departure_count_ = 0;
  std::optional<Snapshot> departed_latest_;
};

// One rank's progress through the calls of one communicator.
class CallTracker : Immovable {
 public:
  explicit CallTracker(CallTrackers& trackers);
  // For the starts of the persistent call that `parent` is in, on the thread that is in it. They
  // are watched only if `parent` has an identity.
  CallTracker(const CallTracker& parent, std::uint64_t call_number);
  ~CallTracker();

  // For one thread at a time. A call that has failed does not count, as other ranks may lack it.
  [[gnu::always_inline]] void enter(CallKind call_kind, const void* site) {
    call_kind_.store(call_kind, std::memory_order_relaxed);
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

  // The rest is for any thread.
  CallRecord last() const;

  // Of several calls that a thread waits for at once, the last one is kept.
  void await(CallRecord call_record);
  void end_waiting();

  void identify(std::shared_ptr<const coll::Group> group, std::uint64_t context);
  void rename(std::string name);
  // As Snapshot::communicator.
  std::string name() const;

 private:
  friend CallTrackers;

  std::uint64_t steps() const { return steps_.load(std::memory_order_relaxed); }
  // It needs the trackers's mutex.
  Snapshot snapshot() const;

  CallTrackers& trackers_;
  // Each call takes one step in and one out. The step in releases the other two. A reader may still
  // see those of the next call, but not of a rank that stands still.
  std::atomic<std::uint64_t> steps_{0};
  std::atomic<CallKind> call_kind_{};
  std::atomic<const void*> site_{nullptr};
  // The trackers's mutex guards the rest.
  std::size_t position_ = 0;
  std::uint64_t serial_ = 0;
  std::shared_ptr<const coll::Group> group_;
  std::optional<std::uint64_t> context_;
  std::string name_;
  std::optional<CallRecord> awaited_;
  std::uint64_t waits_ = 0;
};

}  // namespace copse::observe
