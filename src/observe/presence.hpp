// Which collective a rank is in, kept so that another thread can tell.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "coll/team.hpp"

namespace copse::observe {

// What all ranks must have alike in a call, as far as it costs nothing to know.
struct alignas(8) Deed {
  Op op = Op::barrier;
  Form form = Form::blocking;
  int root = 0;

  bool operator==(const Deed&) const = default;
};

// One call on one communicator.
struct Stay {
  enum class State : std::uint8_t { over, inside, awaited };

  std::uint64_t number = 0;  // from 1 on, and alike on all ranks
  Deed deed{};
  const void* site = nullptr;
  State state = State::over;
};

// A copy of what a presence knows.
struct Sighting {
  std::uint64_t serial = 0;  // of the presence
  // Both are null if the communicator has no identity.
  std::shared_ptr<const coll::Team> team{};
  std::optional<std::uint64_t> context{};
  std::string given_name{};
  Stay stay{};
  std::uint64_t waits = 0;  // that have begun on the communicator

  // That name, or else one that the ranks share.
  std::string communicator() const;
};

class Presence;

// All the presences of a process. Thread-safe.
class Roster : Pinned {
 public:
  // The calls that threads are in or wait for.
  std::vector<Sighting> halts() const;

  // One of those, or else the last call, if there has been any.
  std::optional<Sighting> latest() const;

  // The last call that has begun on a communicator. Its number is 0 if there is none.
  Stay last_on(std::uint64_t context) const;

  void note_finishing() { is_finishing_.store(true, std::memory_order_relaxed); }
  bool is_finishing() const { return is_finishing_.load(std::memory_order_relaxed); }

 private:
  friend Presence;

  struct Departure {
    std::optional<std::uint64_t> context;
    Stay last;
  };

  std::atomic<const Presence*> latest_{nullptr};  // followed only under the mutex
  std::atomic<bool> is_finishing_{false};         // orders nothing
  mutable std::mutex mutex_;
  std::vector<Presence*> present_;
  std::uint64_t serials_ = 0;
  // A rank may have finished a call and freed its communicator while others are still in it.
  // It cannot get far ahead of them, since making another communicator needs them too.
  std::array<Departure, 64> departures_{};
  std::size_t departure_count_ = 0;
  std::optional<Sighting> departed_latest_;
};

// One rank's progress through the calls of one communicator.
class Presence : Pinned {
 public:
  explicit Presence(Roster& roster);
  // For the starts of the persistent call that `parent` is in, on the thread that is in it. They
  // are watched only if `parent` has an identity.
  Presence(const Presence& parent, std::uint64_t call_number);
  ~Presence();

  // For one thread at a time. A call that has failed does not count, as other ranks may lack it.
  [[gnu::always_inline]] void enter(Deed deed, const void* site) {
    deed_.store(deed, std::memory_order_relaxed);
    site_.store(site, std::memory_order_relaxed);
    steps_.store(steps() | 1, std::memory_order_release);
    if (roster_.latest_.load(std::memory_order_relaxed) != this)
      roster_.latest_.store(this, std::memory_order_relaxed);
  }
  [[gnu::always_inline]] void leave(bool counts) {
    if (steps() % 2 == 0) return;  // an error handler has made a call within this one
    steps_.store(counts ? steps() + 1 : steps() - 1, std::memory_order_relaxed);
  }

  const void* site() const { return site_.load(std::memory_order_relaxed); }

  // The rest is for any thread.
  Stay last() const;

  // Of several calls that a thread waits for at once, the last one is kept.
  void await(Stay stay);
  void end_waiting();

  void identify(std::shared_ptr<const coll::Team> team, std::uint64_t context);
  void rename(std::string name);
  // As Sighting::communicator.
  std::string name() const;

 private:
  friend Roster;

  std::uint64_t steps() const { return steps_.load(std::memory_order_relaxed); }
  // It needs the roster's mutex.
  Sighting sighting() const;

  Roster& roster_;
  // Each call takes one step in and one out. The step in releases the other two. A reader may still
  // see those of the next call, but not of a rank that stands still.
  std::atomic<std::uint64_t> steps_{0};
  std::atomic<Deed> deed_{};
  std::atomic<const void*> site_{nullptr};
  // The roster's mutex guards the rest.
  std::size_t position_ = 0;
  std::uint64_t serial_ = 0;
  std::shared_ptr<const coll::Team> team_;
  std::optional<std::uint64_t> context_;
  std::string name_;
  std::optional<Stay> awaited_;
  std::uint64_t waits_ = 0;
};

}  // namespace copse::observe
