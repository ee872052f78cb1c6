// An algorithm is a pure function from a call and a round to this rank's steps in that round.
//
// Rounds are numbered alike on all ranks: a send meets the peer's receive of the same round, and
// a round has at most one message from one rank to another. There is no wait between rounds.
// A step waits only for earlier steps that touch its data, so the steps mean what they would mean
// if each rank ran them in order with unlimited buffering.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "coll/call.hpp"

namespace copse::coll {

struct Step {
  enum class Kind : std::uint8_t {
    send,          // `from` goes to the peer
    receive,       // the message goes `into`
    reduce_left,   // into = message (op) from
    reduce_right,  // into = from (op) message
    copy,          // into = from
  };

  Kind kind = Kind::copy;
  int peer = 0;
  Region from{};
  Region into{};

  bool reduces() const { return kind == Kind::reduce_left || kind == Kind::reduce_right; }
};

// Collects the steps of one round.
class Steps {
 public:
  void send(int peer, const Region& from) { steps_.push_back({Step::Kind::send, peer, from, {}}); }
  void receive(int peer, const Region& into) {
    steps_.push_back({Step::Kind::receive, peer, {}, into});
  }

  // Receives a message and folds it with `operand`, the lower rank's data on the left.
  void receive_reduce(const Call& call, int peer, const Region& operand, const Region& into) {
    const auto kind = peer < call.rank ? Step::Kind::reduce_left : Step::Kind::reduce_right;
    steps_.push_back({kind, peer, operand, into});
  }

  void copy(const Region& from, const Region& into) {
    if (from != into) steps_.push_back({Step::Kind::copy, 0, from, into});
  }

  // Makes the data of these sends, receives and copies flow the other way.
  void reverse() {
    std::ranges::reverse(steps_);
    for (Step& step : steps_) {
      std::swap(step.from, step.into);
      if (step.kind == Step::Kind::copy) continue;
      step.kind = step.kind == Step::Kind::send ? Step::Kind::receive : Step::Kind::send;
    }
  }

  void clear() { steps_.clear(); }
  std::span<const Step> all() const { return steps_; }

 private:
  std::vector<Step> steps_;
};

struct Schedule {
  int (*rounds)(const Call& call);
  // `steps` is empty on entry.
  void (*emit)(const Call& call, int round, Steps& steps);
  std::size_t (*scratch_bytes)(const Call& call);
};

// From a type with those functions as static members. scratch_bytes is optional.
template <class Algorithm>
constexpr Schedule schedule_of() {
  if constexpr (requires { Algorithm::scratch_bytes; }) {
    return {Algorithm::rounds, Algorithm::emit, Algorithm::scratch_bytes};
  } else {
    return {Algorithm::rounds, Algorithm::emit, [](const Call&) { return std::size_t{0}; }};
  }
}

// A scatter run backwards is a gather.
template <class Algorithm>
struct Backwards : Algorithm {
  static void emit(const Call& call, int round, Steps& steps) {
    Algorithm::emit(call, Algorithm::rounds(call) - 1 - round, steps);
    steps.reverse();
  }
};

// Whether `later` may touch its data only once `earlier` is finished. It errs towards yes.
bool must_follow(const Call& call, const Step& later, const Step& earlier);

}  // namespace copse::coll
