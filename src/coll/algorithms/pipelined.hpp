// The collectives that a flow gives.
#pragma once

#include "coll/algorithms/flows.hpp"

namespace copse::coll {

template <Flow Downwards>
struct PipelinedBcast : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return Downwards::cost(call); }

  int rounds() const override { return flow.rounds(); }

  void emit(int round, Steps& steps) const override {
    flow.hops(
        round, [&](int peer, int i) { steps.send(peer, call.segment(call.result(), i)); },
        [&](int peer, int i) { steps.receive(peer, call.segment(call.result(), i)); });
  }

  Downwards flow{call};
};

// The flow run backwards: wherever it sent a segment, a partial result comes back to be folded.
// Partial results take turns in a few segments of scratch memory.
template <Flow Downwards>
class PipelinedReduce : public Schedule {
 public:
  // If it `is_filled`, an earlier stage puts this rank's operand for each segment at place_of().
  explicit PipelinedReduce(const Call& given, bool is_filled = false)
      : Schedule(given), is_filled_(is_filled) {}

  static Cost cost(const Call& call) { return Downwards::cost(call); }

  int rounds() const override { return flow_.rounds(); }

  // Of the partial result for a segment of the vector.
  Region place_of(int segment) const { return partial(call.segments() - 1 - segment); }

  std::size_t scratch_bytes() const override {
    return has_result() ? 0 : slots() * call.segment_bytes();
  }

  void emit(int round, Steps& steps) const override {
    const int mirrored = flow_.rounds() - 1 - round;
    int latest = -1;
    flow_.hops(
        mirrored,
        [&](int child, int segment) {
          const bool again = std::exchange(latest, segment) == segment;
          const Region sum = partial(segment);
          steps.receive_reduce(call, child, again ? sum : so_far(mirrored, segment), sum);
        },
        [&](int parent, int segment) { steps.send(parent, so_far(mirrored, segment)); });
  }

 private:
  bool has_result() const { return call.rank == call.root || call.op == Op::allreduce; }

  // Scratch segments: as many as can be open at once, and more so that the window's rounds need not
  // wait.
  int slots() const {
    return std::min(call.segments(), 2 * flow_.span() + static_cast<int>(call.parameters.window));
  }

  // The flow's last segment is the vector's first.
  Region in(const Region& vector, int segment) const {
    return call.segment(vector, call.segments() - 1 - segment);
  }

  Region partial(int segment) const {
    const Region place = in(call.result(), segment);
    if (has_result()) return place;
    return call.scratch(segment % slots() * call.segment_bytes(), place.run.bytes);
  }

  // The contribution alone, unless something has been folded in before this round.
  Region so_far(int mirrored, int segment) const {
    bool is_open = is_filled_;
    for (int later = mirrored + 1; later <= mirrored + flow_.span() && !is_open; ++later) {
      flow_.hops(later, [&](int, int sent) { is_open |= sent == segment; }, [](int, int) {});
    }
    return is_open ? partial(segment) : in(call.contribution(), segment);
  }

  Downwards flow_{call};
  bool is_filled_;
};

// A reduce up two trees in the even rounds, and a bcast down them in the odd ones, which follows
// as closely as it can. Twice the vector per link, but in rank order, and in O(k + q) rounds.
class TwoTreeAllreduce : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const int one_way = OrderedTwoTreeFlow::cost(call).rounds;
    Cost cost = with_shared_links(
        call, pipeline_cost(call, 2 * (one_way + lag(one_way, call)), 2 * call.bytes));
    cost.is_bound = true;
    return cost;
  }

  int rounds() const override { return 2 * (up_.rounds() + lag(up_.rounds(), call)); }

  void emit(int round, Steps& steps) const override {
    if (round % 2 == 0) return up_.emit(round / 2, steps);
    down_.emit(round / 2 - lag(up_.rounds(), call), steps);
  }

 private:
  // The trees may serve two segments in either order, which costs a round each way.
  static int lag(int one_way, const Call& call) { return one_way - call.segments() + 2; }

  PipelinedReduce<OrderedTwoTreeFlow> up_{call};
  PipelinedBcast<OrderedTwoTreeFlow> down_{call};
};

}  // namespace copse::coll
