// A flow says how k segments stream from the root to all ranks. Forwards it is a bcast, and
// backwards a reduce (pipelined.hpp).
#pragma once

#include <array>
#include <concepts>

#include "copse/schedule.hpp"
#include "trees/circulant.hpp"
#include "trees/kary.hpp"
#include "trees/two_tree.hpp"

namespace copse::coll {

// hops(round, send, receive) calls those with a peer and a segment, for any round at all. A rank
// has sent a segment for the last time at most span() rounds after it first met it.
template <class T>
concept Flow = requires(const T& flow, const Call& call, void (*visit)(int peer, int segment)) {
  T(call);
  { T::cost(call) } -> std::same_as<Cost>;
  { flow.rounds() } -> std::same_as<int>;
  { flow.span() } -> std::same_as<int>;
  flow.hops(0, visit, visit);
};

// The cost of rounds that each take one segment's time, or several.
inline Cost pipeline_cost(const Call& call, int rounds, std::size_t bytes, std::size_t copies = 1) {
  const std::size_t messages = rounds * copies;
  return {
      rounds, bytes, {messages, messages * divide_up<std::size_t>(call.bytes, call.segments())}};
}

// Where a rank has several peers, the segments in its window share the link instead of queueing,
// and the pipeline takes about that many more to fill (bench/cluster wire).
inline Cost with_shared_links(const Call& call, Cost cost) {
  const std::size_t sharing = std::min<std::size_t>(call.segments(), call.parameters.window);
  if (call.ranks > 2) cost.path.bytes += (sharing - 1) * call.segment_bytes();
  return cost;
}

// Segments follow each other down a chain (radix 1) or a k-ary tree of height h.
// k+h-1 rounds, and radix copies of the vector leave an inner rank.
class KaryFlow {
 public:
  explicit KaryFlow(const Call& call)
      : tree_(call.ranks, call.root, call.radix()),
        rank_(call.rank),
        depth_(tree_.depth(call.rank)),
        segments_(call.segments()) {}

  static Cost cost(const Call& call) {
    const int height = trees::Kary(call.ranks, 0, call.radix()).height();
    const std::size_t copies = std::min(call.radix(), call.ranks - 1);
    Cost cost = pipeline_cost(call, call.segments() + height - 1, copies * call.bytes, copies);
    cost.is_between_neighbours = copies == 1;
    return copies == 1 ? cost : with_shared_links(call, cost);
  }

  int rounds() const { return segments_ + tree_.height() - 1; }
  static int span() { return 1; }

  void hops(int round, auto send, auto receive) const {
    const int leaving = round - depth_;
    const int arriving = leaving + 1;
    if (leaving >= 0 && leaving < segments_) {
      tree_.for_each_child(rank_, [&](int child) { send(child, leaving); });
    }
    if (depth_ > 0 && arriving >= 0 && arriving < segments_) receive(tree_.parent(rank_), arriving);
  }

 private:
  trees::Kary tree_;
  int rank_;
  int depth_;
  int segments_;
};

// Two binary trees carry every other segment each (Sanders, Speck and Träff, 2009). A rank has
// children in only one, so no link carries more than the vector. At most k + 2q - 1 rounds.
class TwoTreeFlow {
 public:
  explicit TwoTreeFlow(const Call& call) : segments_(call.segments()), rounds_(cost(call).rounds) {
    for (const int side : {0, 1}) {
      const trees::TwoTree tree(call.ranks, call.root, side);
      tree.for_each_child(call.rank, [&](int child) {
        edges_[edge_count_++] = {child, side, tree.arrival(child), true};
      });
      if (call.rank == call.root) continue;
      edges_[edge_count_++] = {tree.parent(call.rank), side, tree.arrival(call.rank), false};
    }
  }

  static Cost cost(const Call& call) {
    const int rounds = call.segments() + trees::TwoTree(call.ranks, 0, 0).latest_arrival();
    Cost cost = with_shared_links(call, pipeline_cost(call, rounds, call.bytes));
    cost.is_bound = true;
    return cost;
  }

  int rounds() const { return rounds_; }
  static int span() { return 2; }

  // An edge carries its tree's next segment in every second round.
  void hops(int round, auto send, auto receive) const {
    for (const Edge& edge : std::span(edges_).first(edge_count_)) {
      const int elapsed = round - edge.first_round;
      const int segment = elapsed + edge.side;
      if (elapsed < 0 || elapsed % 2 == 1 || segment >= segments_) continue;
      edge.is_outgoing ? send(edge.peer, segment) : receive(edge.peer, segment);
    }
  }

 private:
  struct Edge {
    int peer;
    int side;
    int first_round;
    bool is_outgoing;
  };

  int segments_;
  int rounds_;
  std::array<Edge, 4> edges_{};
  int edge_count_ = 0;
};

// The two trees, with every subtree a run of consecutive ranks. An even count's spare rank would
// break that as a leaf, so it follows the root and stands above both trees. Two rounds more.
class OrderedTwoTreeFlow {
 public:
  explicit OrderedTwoTreeFlow(const Call& call)
      : ring_{call.ranks, call.root},
        position_(ring_.position(call.rank)),
        spares_(1 - call.ranks % 2),
        segments_(call.segments()),
        trees_(below_spare(call)) {}

  static Cost cost(const Call& call) {
    const int rounds = TwoTreeFlow::cost(below_spare(call)).rounds + 2 * (1 - call.ranks % 2);
    Cost cost = with_shared_links(call, pipeline_cost(call, rounds, call.bytes));
    cost.is_bound = true;
    return cost;
  }

  int rounds() const { return trees_.rounds() + 2 * spares_; }
  static int span() { return 3; }

  void hops(int round, auto send, auto receive) const {
    if (spares_ == 1 && round >= 0 && round < segments_) {
      if (position_ == 0) send(ring_.next(), round);
      if (position_ == 1) receive(ring_.origin, round);
    }
    if (position_ < spares_) return;
    trees_.hops(
        round - 2 * spares_, [&](int peer, int segment) { send(rank_of(peer), segment); },
        [&](int peer, int segment) { receive(rank_of(peer), segment); });
  }

 private:
  static Call below_spare(Call call) {
    const int spares = 1 - call.ranks % 2;
    call.rank = std::max(0, Ring{call.ranks, call.root}.position(call.rank) - spares);
    call.ranks -= spares;
    call.root = 0;
    return call;
  }
  int rank_of(int member) const { return ring_.ahead(member + spares_); }

  Ring ring_;
  int position_;
  int spares_;
  int segments_;
  TwoTreeFlow trees_;
};

// In every round all ranks send by the same skip of a circulant graph (Träff, 2024).
// k + q - 1 rounds, which is the least possible, for every p.
class CirculantFlow {
 public:
  explicit CirculantFlow(const Call& call)
      : graph_(call.ranks),
        ring_(call.ring()),
        root_(call.root),
        segments_(call.segments()),
        // Starting within a pass makes the last segment open one, so that it takes just q rounds.
        skipped_(Ring{std::max(1, graph_.levels()), 0}.behind(segments_ - 1)) {
    const Ring from_root{call.ranks, call.root};
    if (call.rank != root_) receipts_ = graph_.receipts(from_root.position(call.rank));
    for (int level = 0; level < graph_.levels(); ++level) {
      const int target = from_root.position(ring_.ahead(graph_.skip(level)));
      if (target != 0) dispatches_[level] = graph_.receipts(target)[level];
    }
  }

  static Cost cost(const Call& call) {
    const int q = log_up(call.ranks);
    if (q == 0) return {};
    const std::size_t bytes = call.bytes + (q - 1) * call.segment_bytes();  // the last goes q times
    return with_shared_links(call, pipeline_cost(call, call.segments() + q - 1, bytes));
  }

  int rounds() const { return graph_.levels() == 0 ? 0 : segments_ + graph_.levels() - 1; }
  int span() const { return 2 * graph_.levels(); }

  void hops(int round, auto send, auto receive) const {
    if (round < 0 || round >= rounds()) return;
    const int level = (round + skipped_) % graph_.levels();
    const int leaving = std::min(round - level + dispatches_[level], segments_ - 1);
    const int arriving = std::min(round - level + receipts_[level], segments_ - 1);
    const int target = ring_.ahead(graph_.skip(level));
    if (target != root_ && leaving >= 0) send(target, leaving);
    if (ring_.origin != root_ && arriving >= 0) receive(ring_.behind(graph_.skip(level)), arriving);
  }

 private:
  trees::Circulant graph_;
  Ring ring_;
  int root_;
  int segments_;
  int skipped_;
  trees::Circulant::Table receipts_{};
  trees::Circulant::Table dispatches_{};
};

}  // namespace copse::coll
