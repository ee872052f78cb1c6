// An algorithm is a pure function from a call and a round to this rank's steps in that round.
//
// Rounds are numbered alike on all ranks: a send meets the peer's receive of the same round, and
// a round has at most one message from one rank to another. There is no wait between rounds.
// A step waits only for earlier steps that touch its data, and nothing is buffered: a send may
// last until its receive has started. A barrier's messages are signals, each of which leaves only
// when all earlier ones have arrived.
//
// Ranks of one node may also share memory. In a round, a rank may fill the buffer `shared` and then
// publish it. The readers that it names may read it in that round or the next, and once one has
// read anything of a round, it may not go back to the round before. A publication does not wait for
// its readers. A step that uses shared memory is finished before any later step starts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "copse/call.hpp"

namespace copse {

// The most bytes of one publication.
constexpr std::size_t most_published_bytes = 128 * kib;

// Where in a peer's publication a step reads.
struct Source {
  std::size_t offset_bytes = 0;
  bool is_previous = false;  // it is the publication of the round before
  bool is_last_use = false;  // no other step of any rank reads these bytes, so they may be spoilt
  // For reduce_from: with the peers before this rank, the bytes lie so much further forward.
  std::size_t gap_bytes = 0;
};

struct Step {
  enum class Kind : std::uint8_t {
    send,          // `from` goes to the peer
    receive,       // the message goes `into`
    reduce_left,   // into = message (op) from
    reduce_right,  // into = from (op) message
    copy,          // into = from
    prepend,       // into = from (op) into
    append,        // into = into (op) from
    publish,       // the peers may read `shared`
    read,          // a part of the peer's publication goes `into`
    reduce_from,   // into = the fold of the peers' publications, with `from` for that of `peer`
    lend,          // the peers may pull from `from`
    pull,          // a part of what the peer has lent goes `into`
    take_back,     // the peers have pulled from `from`
  };

  Kind kind = Kind::copy;
  int peer = 0;
  Region from{};
  Region into{};
  Ranks peers{};
  Source source{};
  bool is_read_by_slices = false;  // of a publication: see Steps::publish_slices()

  // A region that is as long as the message.
  const Region& message() const { return kind == Kind::send ? from : into; }

  // Whether it has no message.
  bool is_local() const { return kind >= Kind::copy; }
  bool reduces_message() const { return kind == Kind::reduce_left || kind == Kind::reduce_right; }
  bool touches_publication() const {
    return from.buffer == Buffer::shared || into.buffer == Buffer::shared;
  }
  bool uses_shared_memory() const { return kind >= Kind::publish || touches_publication(); }
};

// Collects the steps of one round.
class Steps {
 public:
  void send(int peer, const Region& from) { add(Step::Kind::send, peer, from, {}); }
  void receive(int peer, const Region& into) { add(Step::Kind::receive, peer, {}, into); }

  // Receives a message and folds it with `operand`, the lower rank's data on the left. The message
  // lands apart, so it need not wait for a send of the same region.
  void receive_reduce(const Call& call, int peer, const Region& operand, const Region& into) {
    const auto kind = peer < call.rank ? Step::Kind::reduce_left : Step::Kind::reduce_right;
    add(kind, peer, operand, into);
  }

  void copy(const Region& from, const Region& into) {
    if (from != into) add(Step::Kind::copy, 0, from, into);
  }
  void prepend(const Region& from, const Region& into) { add(Step::Kind::prepend, 0, from, into); }
  void append(const Region& from, const Region& into) { add(Step::Kind::append, 0, from, into); }

  // Each `readers` and `peers` is in this rank's node, and may include this rank.

  // After this the round may not touch `shared` again, but it may name more readers.
  void publish(Ranks readers) { add(Step::Kind::publish, 0, {}, {}, readers); }
  // The same, where each read lies within what one copy has written. If those copies are from
  // shared arrays, the readers may then be sent there instead.
  void publish_slices(Ranks readers) {
    publish(readers);
    steps_[count_ - 1].is_read_by_slices = true;
  }
  void read(int peer, const Source& source, const Region& into) {
    add(Step::Kind::read, peer, {}, into, {}, source);
  }
  // Folds an operand from each peer, in their order and with the canonical brackets. That of the
  // peer `own` is `operand`. Both regions are single runs.
  void reduce_from(Ranks peers, const Source& source, int own, const Region& operand,
                   const Region& into) {
    add(Step::Kind::reduce_from, own, operand, into, peers, source);
  }

  // These three copy once instead of twice, straight from the lender's buffer. Each reader pulls
  // once, in the round of the loan or the next, and the lender takes it back in that same round.
  // Lending and pulling each count as a rank's publication for the round.
  void lend(Ranks readers, const Region& from) { add(Step::Kind::lend, 0, from, {}, readers); }
  void pull(int peer, const Source& source, const Region& into) {
    add(Step::Kind::pull, peer, {}, into, {}, source);
  }
  void take_back(Ranks readers, const Region& from) {
    add(Step::Kind::take_back, 0, from, {}, readers);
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

  void clear() { count_ = 0; }
  std::span<const Step> all() const { return std::span(steps_).first(count_); }

 private:
  // A step is long, so it is written where it stays.
  void add(Step::Kind kind, int peer, const Region& from, const Region& into, Ranks peers = {},
           const Source& source = {}) {
    if (count_ == steps_.size()) grow();
    Step& step = steps_[count_++];
    step.kind = kind;
    step.peer = peer;
    step.from = from;
    step.into = into;
    step.peers = peers;
    step.source = source;
    step.is_read_by_slices = false;
  }
  [[gnu::noinline]] void grow() { steps_.resize(2 * count_ + 4); }

  std::span<Step> added_by(auto emit) {
    const std::size_t before = count_;
    emit();
    return std::span(steps_).subspan(before, count_ - before);
  }

  std::vector<Step> steps_;
  std::size_t count_ = 0;
};

// A link can start the next message after this fraction of its latency.
constexpr std::size_t gaps_in_latency = 4;

// Messages that have to go one after another, and their bytes in all.
struct Path {
  std::size_t messages = 0;
  std::size_t bytes = 0;

  // For a tree whose top posts several messages in each of its `rounds`. They overlap, so each
  // after a round's first takes only a gap.
  static Path overlapping(std::size_t rounds, std::size_t all_messages, std::size_t all_bytes) {
    return {rounds + (all_messages - rounds) / gaps_in_latency, all_bytes};
  }
};

// Work in a node's shared memory.
struct MemoryCost {
  // On the longest path: the times that a rank waits for another, the flags that it polls, and the
  // bytes that it copies or folds.
  std::size_t hops = 0;
  std::size_t flags = 0;
  std::size_t bytes = 0;
  // Of all ranks together.
  std::size_t all_flags = 0;
  std::size_t all_bytes = 0;
  std::size_t crossing_bytes =
      0;  // of those, the ones that go between any two ranks of a large node
  // As `bytes` and `all_bytes`, for copies through the kernel.
  std::size_t pulled_bytes = 0;
  std::size_t all_pulled_bytes = 0;

  friend MemoryCost operator+(const MemoryCost& a, const MemoryCost& b) {
    return {a.hops + b.hops,
            a.flags + b.flags,
            a.bytes + b.bytes,
            a.all_flags + b.all_flags,
            a.all_bytes + b.all_bytes,
            a.crossing_bytes + b.crossing_bytes,
            a.pulled_bytes + b.pulled_bytes,
            a.all_pulled_bytes + b.all_pulled_bytes};
  }
  friend MemoryCost operator*(std::size_t times, const MemoryCost& a) {
    return {times * a.hops,         times * a.flags,           times * a.bytes,
            times * a.all_flags,    times * a.all_bytes,       times * a.crossing_bytes,
            times * a.pulled_bytes, times * a.all_pulled_bytes};
  }
};

// What an algorithm promises for root 0, where the data divides evenly. `copse verify` holds it to
// the rounds and the bytes, and selection goes by the paths.
struct Cost {
  int rounds = 0;
  std::size_t bytes = 0;  // the most that any node sends, or receives
  Path path{static_cast<std::size_t>(rounds), bytes};
  bool is_bound = false;               // the rounds and the bytes may be fewer
  Path path_in_node{};                 // what follows `path`, as messages within a node
  bool is_between_neighbours = false;  // every message goes to the next rank
  MemoryCost memory{};                 // what comes before `path` or after it
  MemoryCost overlapped_memory{};      // what goes on while `path` is under way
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
