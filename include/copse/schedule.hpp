// An algorithm is a pure function from a call and a round to this rank's steps in that round.
//
// Rounds are numbered alike on all ranks: a send meets the peer's receive of the same round, and
// a round has at most one message from one rank to another. There is no wait between rounds.
// A step waits only for earlier steps that touch its data, and nothing is buffered: a send may
// last until its receive has started. A barrier's messages are signals, each of which leaves only
// when all earlier ones have arrived.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "copse/call.hpp"

namespace copse {

struct Step {
  enum class Kind : std::uint8_t {
    send,          // `from` goes to the peer
    receive,       // the message goes `into`
    reduce_left,   // into = message (op) from
    reduce_right,  // into = from (op) message
    copy,          // into = from
    prepend,       // into = from (op) into
    append,        // into = into (op) from
  };

  Kind kind = Kind::copy;
  int peer = 0;
  Region from{};
  Region into{};

  // A region that is as long as the message.
  const Region& message() const { return kind == Kind::send ? from : into; }

  bool is_local() const { return kind >= Kind::copy; }
  bool reduces_message() const { return kind == Kind::reduce_left || kind == Kind::reduce_right; }
};

// Collects the steps of one round.
class Steps {
 public:
  void send(int peer, const Region& from) { steps_.push_back({Step::Kind::send, peer, from, {}}); }
  void receive(int peer, const Region& into) {
    steps_.push_back({Step::Kind::receive, peer, {}, into});
  }

  // Receives a message and folds it with `operand`, the lower rank's data on the left. The message
  // lands apart, so it need not wait for a send of the same region.
  void receive_reduce(const Call& call, int peer, const Region& operand, const Region& into) {
    const auto kind = peer < call.rank ? Step::Kind::reduce_left : Step::Kind::reduce_right;
    steps_.push_back({kind, peer, operand, into});
  }

  void copy(const Region& from, const Region& into) {
    if (from != into) steps_.push_back({Step::Kind::copy, 0, from, into});
  }
  void prepend(const Region& from, const Region& into) {
    steps_.push_back({Step::Kind::prepend, 0, from, into});
  }
  void append(const Region& from, const Region& into) {
    steps_.push_back({Step::Kind::append, 0, from, into});
  }

  // Makes the data flow the other way in the sends, receives and copies that `emit` adds.
  void reversed(auto emit) {
    const std::span<Step> added = added_by(emit);
    std::ranges::reverse(added);
    for (Step& step : added) {
      std::swap(step.from, step.into);
      if (step.is_local()) continue;
      step.kind = step.kind == Step::Kind::send ? Step::Kind::receive : Step::Kind::send;
    }
  }

  // For the steps of a smaller team: `rank_of` turns its members' numbers into ranks.
  void renumbered(auto rank_of, auto emit) {
    for (Step& step : added_by(emit)) {
      if (!step.is_local()) step.peer = rank_of(step.peer);
    }
  }

  // The sends of just `region` that `emit` adds read `twin`, which holds the same, instead.
  void redirected(const Region& region, const Region& twin, auto emit) {
    for (Step& step : added_by(emit)) {
      if (step.kind == Step::Kind::send && step.from == region) step.from = twin;
    }
  }

  void clear() { steps_.clear(); }
  std::span<const Step> all() const { return steps_; }

 private:
  std::span<Step> added_by(auto emit) {
    const std::size_t before = steps_.size();
    emit();
    return std::span(steps_).subspan(before);
  }

  std::vector<Step> steps_;
};

// Messages that have to go one after another, and their bytes in all.
struct Path {
  std::size_t messages = 0;
  std::size_t bytes = 0;
};

// What an algorithm promises for root 0, where the data divides evenly. `copse verify` holds it to
// the rounds and the bytes, and selection goes by the paths.
struct Cost {
  int rounds = 0;
  std::size_t bytes = 0;  // the most that any node sends, or receives
  Path path{static_cast<std::size_t>(rounds), bytes};
  bool is_bound = false;               // the rounds and the bytes may be fewer
  Path path_in_node{};                 // what follows `path`, through shared memory
  bool is_between_neighbours = false;  // every message goes to the next rank
  Path work_in_node{};  // of the busiest rank, through shared memory, while `path` is under way
  std::size_t scratch_bytes = 0;  // the most on any rank. `auto` passes over one that takes much
};

// Of an algorithm that takes `rounds` to pass `bytes` from each rank to the next.
inline Cost ring_cost(int rounds, std::size_t bytes) {
  return {.rounds = rounds, .bytes = bytes, .is_between_neighbours = true};
}

// One rank's schedule for one call. A derived class may work out constants when it is made, but
// owns nothing and never changes. It also has `static Cost cost(const Call&)`.
class Schedule {
 public:
  explicit Schedule(const Call& given) : call(given) {}

  // The same on all ranks. Among neighbours, a rank may leave out empty rounds at the end.
  virtual int rounds() const = 0;
  virtual void emit(int round, Steps& steps) const = 0;
  virtual std::size_t scratch_bytes() const { return 0; }

  Call call;

 protected:
  Schedule(const Schedule&) = default;
  ~Schedule() = default;
};

}  // namespace copse
