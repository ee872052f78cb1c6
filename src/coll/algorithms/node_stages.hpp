#pragma once

#include "coll/algorithms/shm_grid.hpp"
#include "coll/algorithms/shm_tree.hpp"
#include "coll/algorithms/subgroups.hpp"

namespace copse::coll {

// The reduce to a node's leader, and the bcast from it, with which most hierarchical algorithms
// begin or end. They take data of up to `longest_bytes`, and as many rounds on every node.
class NodeStages {
 public:
  NodeStages(const Call& call, std::size_t longest_bytes)
      : call_(call), pieces_(call, longest_bytes, 1, piece_bytes) {}

  MemoryCost reduce_cost(std::size_t bytes) const {
    const std::size_t size = call_.nodes->largest();
    const std::size_t pieces = std::max<std::size_t>(divide_up(bytes, pieces_.slice_bytes), 1);
    if (!is_sliced(size)) return pieces * NodeTree::reduce_cost(call_, bytes / pieces);
    if (size > Levels::most_flat_ranks) return GridBatch::cost(call_, 8, bytes, pieces, false);
    return SlicedBatch::cost(size, bytes, pieces, slice_bytes(size), 1);
  }
  MemoryCost bcast_cost(std::size_t bytes) const {
    const std::size_t first_bytes = std::min(bytes, pieces_.slice_bytes);
    MemoryCost cost = NodeTree::bcast_cost(call_, bytes);
    cost.bytes = NodeTree::bcast_cost(call_, first_bytes).bytes +
                 std::min<std::size_t>(cost.hops, 2) * (bytes - first_bytes);
    return cost;
  }

  int reduce_rounds() const { return pieces_.count * reduce_turns_; }
  int bcast_rounds() const { return pieces_.count * bcast_turns_; }

  // Whether a rank other than the leader uses its `sum`.
  bool has_partial_result() const {
    return is_sliced(groups_.size()) ? call_.levels != nullptr : tree_.folds();
  }

  void reduce(int round, const Region& operand, const Region& sum, Steps& steps) const {
    const int turn = round % reduce_turns_;
    const Region own = pieces_.slice(call_, operand, round / reduce_turns_);
    const Region total = pieces_.slice(call_, sum, round / reduce_turns_);
    if (own.run.bytes == 0 && call_.op != Op::barrier) return;
    if (!is_sliced(groups_.size())) return tree_.reduce(turn, own, total, steps);
    if (call_.levels != nullptr)
      return GridBatch(call_, own.run.bytes, groups_.leader()).emit(turn, own, total, steps);
    const SlicedBatch batch(call_, Team::of_node(call_), slice_bytes(groups_.size()),
                            own.run.bytes);
    if (turn == 0) batch.publish_operands(own, steps);
    if (turn != 1) return;
    batch.publish_total(own, total, groups_.leaders_place(), steps);
    batch.read_totals(total, groups_.leaders_place(), false, steps);
  }

  void bcast(int round, const Region& data, Steps& steps) const {
    const Region piece = pieces_.slice(call_, data, round / bcast_turns_);
    if (call_.op == Op::barrier || call_.bytes_of(piece) > 0)
      tree_.bcast(round % bcast_turns_, piece, steps);
  }

 private:
  // Four fit in a ring buffer, so the levels of the tree work at once.
  static constexpr std::size_t piece_bytes = most_published_bytes / 2;

  // With fewer ranks or bytes, the leader folds all operands sooner than it would get the totals.
  bool is_sliced(std::size_t size) const { return size > 4 && pieces_.slice_bytes >= 4 * kib; }
  std::size_t slice_bytes(std::size_t size) const {
    return SlicedBatch::slice_bytes_for(call_, pieces_.slice_bytes, size);
  }

  const Call& call_;
  Subgroups groups_{call_};
  NodeTree tree_{call_, groups_.leader()};
  Pieces pieces_;
  int bcast_turns_ = NodeTree::most_levels(call_);
  int sliced_turns_ = call_.nodes->largest() > Levels::most_flat_ranks ? GridBatch::rounds : 2;
  int reduce_turns_ = std::max(bcast_turns_, is_sliced(call_.nodes->largest()) ? sliced_turns_ : 1);
};

// Of a scatter from the leader to its node's ranks, or the gather back.
inline MemoryCost dealing_cost(const Call& call, const Pieces& pieces, std::size_t block_bytes) {
  const std::size_t size = call.nodes->largest();
  return {1, pieces.count * size, (size + 1) * block_bytes, pieces.count * size,
          2 * size * block_bytes};
}

}  // namespace copse::coll
