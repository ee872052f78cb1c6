// Short calls on a node with many ranks. They go along the edges of a trees::Hierarchy, so that a
// rank reads only a few others' lines, and few of those from another cache.
#pragma once

#include "coll/shm/canonical_fold.hpp"
#include "coll/shm/pipeline.hpp"

namespace copse::coll::shm {

class TreeMachine : public Pipeline {
 protected:
  TreeMachine(Channel& channel, const Collective& call, int rounds)
      : Pipeline(channel, call, call.bytes, SharedSegment::chunk_bytes, rounds) {}

  const NodeTree& node_tree() const { return *channel().node_tree(); }

  bool has_turn() {
    if (has_started()) return true;
    if (!Pipeline::has_turn()) return false;
    tree_rounds_since_ = channel().note_tree_rounds(absolute(0), absolute(count()));
    return true;
  }

  // In a tree, pieces differ in length from rank to rank.
  std::byte* place(int rank, std::size_t round, std::size_t bytes) const {
    return channel().place(rank, absolute(round), bytes);
  }
  std::byte* reserve(std::size_t round, std::size_t bytes) const {
    return channel().has_room_among_neighbors(absolute(round), bytes, tree_rounds_since_)
               ? place(rank(), round, bytes)
               : nullptr;
  }

  // Takes the vector from a neighbour, passes it on to any others, and ends the call.
  Progress pass_on(int source, std::size_t round) const {
    const std::byte* const vector = peek(source, round);
    if (vector == nullptr) return Progress::none;
    if (node_tree().neighbors.size() > 1) {
      std::byte* const space = reserve(round, call().bytes);
      if (space == nullptr) return Progress::none;
      datav::copy_bytes(space, vector, call().bytes);
      publish(round);
    }
    return conclude(vector);
  }

  Progress conclude(const std::byte* result) const {
    if (result != nullptr) call().output.unpack(result);
    finish(count());
    return Progress::done;
  }

 private:
  std::uint64_t tree_rounds_since_ = 0;
};

// Bcast, outwards from the root, wherever in the tree that is.
class TreeBcast : public TreeMachine {
 public:
  // Each hop adds a whole copy, which a longer vector would not repay.
  static bool pays_off(const Channel& channel, Op op, std::size_t bytes) {
    return channel.node_tree() != nullptr && !channel.node_tree()->is_star && op == Op::bcast &&
           bytes <= kib;
  }

  TreeBcast(Channel& channel, const Collective& call) : TreeMachine(channel, call, 1) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    if (rank() != call().root) return pass_on(node_tree().tree.toward(rank(), call().root), 0);
    std::byte* const space = reserve(0, call().bytes);
    if (space == nullptr) return Progress::none;
    call().output.pack(space);
    publish(0);
    return conclude(nullptr);
  }
};

// Allreduce, and barrier as an allreduce of nothing. In the first round a rank folds its subtree as
// far as the canonical order allows, for its parent. In the second the total comes down.
class TreeAllreduce : public TreeMachine {
 public:
  static bool pays_off(const Channel& channel, Op op, std::size_t bytes) {
    return channel.node_tree() != nullptr && (op == Op::allreduce || op == Op::barrier) &&
           bytes <= SharedSegment::chunk_bytes / channel.node_tree()->most_partials;
  }

  TreeAllreduce(Channel& channel, const Collective& call) : TreeMachine(channel, call, 2) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    const int parent = node_tree().tree.parent(rank());
    if (!has_folded_) {
      const std::size_t round = parent == trees::no_rank ? down : up;
      std::byte* const space =
          have_children_published() ? reserve(round, bytes_from(rank())) : nullptr;
      if (space == nullptr) return Progress::none;
      if (call().op == Op::allreduce) fold_subtree(space);
      publish(round);
      has_folded_ = true;
    }
    const Progress progress =
        parent == trees::no_rank ? conclude(Pipeline::place(rank(), down)) : pass_on(parent, down);
    if (progress == Progress::done) channel().note_all_finished(absolute(0));
    return progress;
  }

 private:
  static constexpr std::size_t up = 0;
  static constexpr std::size_t down = 1;

  std::size_t bytes_from(int rank) const {
    return node_tree().tree.partials(rank).size() * call().bytes;
  }

  bool have_children_published() {
    const std::span<const int> children = node_tree().tree.children(rank());
    while (arrived_ < children.size() && has_published(children[arrived_], up)) ++arrived_;
    return arrived_ == children.size();
  }

  void fold_subtree(std::byte* space) const {
    const std::byte* const own = channel().packed(call().input);
    const auto find = [&, next = node_tree().operands.begin()](trees::RankRange group) mutable {
      if (next->group.size != group.size) return static_cast<const std::byte*>(nullptr);
      const auto& [unused, from, position] = *next++;
      return from == rank() ? own : place(from, up, bytes_from(from)) + position * call().bytes;
    };
    CanonicalFold fold{channel(), *call().reduction, call().bytes, false, find};
    for (const trees::RankRange partial : node_tree().tree.partials(rank())) {
      datav::copy_bytes(space, fold.value_of(partial, 2), call().bytes);
      space += call().bytes;
    }
  }

  std::size_t arrived_ = 0;
  bool has_folded_ = false;
};

}  // namespace copse::coll::shm
