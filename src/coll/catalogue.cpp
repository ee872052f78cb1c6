// The table of algorithms. Selection, the `copse` command, the verifier and the tests all read it.
#include "coll/catalogue.hpp"

#include "base/text.hpp"
#include "coll/algorithms/allgather.hpp"
#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/alltoall.hpp"
#include "coll/algorithms/barrier.hpp"
#include "coll/algorithms/bcast.hpp"
#include "coll/algorithms/hier.hpp"
#include "coll/algorithms/hier_blocks.hpp"
#include "coll/algorithms/hier_scan.hpp"
#include "coll/algorithms/multi_leader.hpp"
#include "coll/algorithms/neighbor.hpp"
#include "coll/algorithms/pipelined.hpp"
#include "coll/algorithms/reduce.hpp"
#include "coll/algorithms/reduce_scatter.hpp"
#include "coll/algorithms/scan.hpp"
#include "coll/algorithms/scatter.hpp"
#include "coll/algorithms/sliced.hpp"

namespace copse::coll {
namespace {

using Table = std::vector<Algorithm>;

constexpr Parameters pipelined{.segment_bytes = Parameters::automatic};
// Long enough to cost nothing in rounds, and short enough to bound a call's memory.
constexpr Parameters sliced{.segment_bytes = mib};

constexpr Parameters with_radix(std::size_t radix, Parameters others = {}) {
  others.radix = radix;
  return others;
}

Algorithm fixed_radix(Algorithm algorithm) {
  algorithm.has_fixed_radix = true;
  return algorithm;
}

Algorithm hierarchical(Algorithm algorithm) {
  algorithm.is_hierarchical = true;
  return algorithm;
}

// Where two cost the same, `auto` takes the earlier.
// clang-format off
Table schedules(Op op) {
  using enum Order;
  const bool is_even = traits(op).shape == Shape::even;
  switch (family(op)) {
    case Op::barrier: return {
      Algorithm::of<DisseminationBarrier>(op, "dissemination", "all ranks signal in each of log p rounds", with_radix(2)),
      Algorithm::of<TreeBarrier>(op, "tree", "signals go up a tree and down again", with_radix(4)),
      hierarchical(Algorithm::of<HierBarrier>(op, "hier", "a tree in each node, dissemination between them"))};

    case Op::bcast: return {
      fixed_radix(Algorithm::of<Sliced<KnomialBcast>>(op, "binomial", "the whole vector down a binomial tree", with_radix(2, sliced))),
      Algorithm::of<Sliced<KnomialBcast>>(op, "knomial", "the whole vector down a k-nomial tree", with_radix(4, sliced)),
      Algorithm::of<PipelinedBcast<KaryFlow>>(op, "pipeline", "segments down a chain (radix 1) or a k-ary tree", with_radix(1, pipelined)),
      Algorithm::of<PipelinedBcast<TwoTreeFlow>>(op, "two_tree", "segments down two binary trees", pipelined),
      Algorithm::of<Sliced<ScatterAllgatherBcast>>(op, "scatter_allgather", "a binomial scatter, then a ring", sliced),
      Algorithm::of<PipelinedBcast<CirculantFlow>>(op, "circulant", "segments in the fewest possible rounds", pipelined),
      hierarchical(Algorithm::of<PipelinedBcast<HierFlow>>(op, "hier", "circulant between nodes, a tree in each", pipelined))};

    case Op::scatter:
      if (!is_even) return {Algorithm::of<LinearScatter>(op, "linear", "each block straight from the root")};
      return {
      Algorithm::of<LinearScatter>(op, "linear", "each block straight from the root"),
      fixed_radix(Algorithm::of<KnomialScatter>(op, "binomial", "subtrees' blocks down a binomial tree", with_radix(2))),
      Algorithm::of<KnomialScatter>(op, "knomial", "subtrees' blocks down a k-nomial tree", with_radix(4)),
      hierarchical(Algorithm::of<HierScatter>(op, "hier", "a k-nomial tree between nodes, a tree in each", with_radix(4)))};

    case Op::gather:
      if (!is_even) return {Algorithm::of<Backwards<LinearScatter>>(op, "linear", "each block straight to the root")};
      return {
      Algorithm::of<Backwards<LinearScatter>>(op, "linear", "each block straight to the root"),
      fixed_radix(Algorithm::of<Backwards<KnomialScatter>>(op, "binomial", "subtrees' blocks up a binomial tree", with_radix(2))),
      Algorithm::of<Backwards<KnomialScatter>>(op, "knomial", "subtrees' blocks up a k-nomial tree", with_radix(4)),
      hierarchical(Algorithm::of<Backwards<HierScatter>>(op, "hier", "a tree in each node, a k-nomial tree between them", with_radix(4)))};

    case Op::allgather: return {
      Algorithm::of<Allgather<BruckExchange>>(op, "bruck", "log p rounds at doubling distances"),
      Algorithm::of<Allgather<ReversedBruckExchange>>(op, "rbruck", "log p rounds at halving distances"),
      Algorithm::of<Allgather<ButterflyExchange>>(op, "butterfly", "recursive doubling"),
      Algorithm::of<Allgather<RingExchange>>(op, "ring", "p-1 rounds between neighbours"),
      Algorithm::of<Allgather<TreeExchange>>(op, "tree", "a gather, then a bcast", with_radix(2)),
      hierarchical(Algorithm::of<HierAllgather>(op, "hier", "Bruck between nodes, a tree in each")),
      hierarchical(Algorithm::of<HierTreeAllgather>(op, "hier_tree", "the same in the fewest messages, with no overlap"))};

    case Op::alltoall:
      if (!is_even) return {Algorithm::of<PairwiseAlltoall>(op, "pairwise", "each block straight to its rank")};
      return {
      Algorithm::of<PairwiseAlltoall>(op, "pairwise", "each block straight to its rank"),
      Algorithm::of<BruckAlltoall>(op, "bruck", "log p rounds, relaying blocks", with_radix(2)),
      hierarchical(Algorithm::of<HierAlltoall>(op, "hier", "one message for each pair of nodes"))};

    case Op::reduce: return {
      fixed_radix(Algorithm::of<Sliced<KnomialReduce>>(op, "binomial", "partial results up a binomial tree", with_radix(2, sliced), canonical)),
      Algorithm::of<Sliced<KnomialReduce>>(op, "knomial", "partial results up a k-nomial tree", with_radix(4, sliced), ranks),
      Algorithm::of<PipelinedReduce<KaryFlow>>(op, "pipeline", "segments up a chain (radix 1) or a k-ary tree", with_radix(1, pipelined)),
      Algorithm::of<PipelinedReduce<OrderedTwoTreeFlow>>(op, "two_tree", "segments up two binary trees", pipelined, ranks_at_root_0),
      Algorithm::of<PipelinedReduce<CirculantFlow>>(op, "circulant", "segments in the fewest possible rounds", pipelined),
      hierarchical(Algorithm::of<PipelinedReduce<HierFlow>>(op, "hier", "a tree in each node, circulant between them", pipelined))};

    case Op::allreduce: return {
      Algorithm::of<Sliced<ButterflyAllreduce<RecursiveDoubling>>>(op, "recursive_doubling", "partners swap and fold whole vectors", sliced, canonical),
      Algorithm::of<Sliced<CirculantAllreduce>>(op, "circulant", "a reduce-scatter and an allgather in 2 log p rounds", sliced),
      Algorithm::of<Sliced<RingAllreduce>>(op, "ring", "blocks twice round a ring", sliced),
      Algorithm::of<Sliced<ButterflyAllreduce<Rabenseifner>>>(op, "rabenseifner", "recursive halving, then doubling", sliced, canonical),
      Algorithm::of<TwoTreeAllreduce>(op, "two_tree", "segments up two binary trees and down again", pipelined, ranks),
      hierarchical(Algorithm::of<HierAllreduce<CirculantAllreduce>>(op, "hier", "trees in each node, circulant between them", pipelined)),
      hierarchical(Algorithm::of<HierAllreduce<ButterflyAllreduce<RecursiveDoubling>>>(op, "hier_doubling", "trees in each node, recursive doubling between them", pipelined)),
      hierarchical(Algorithm::of<Sliced<MultiLeaderAllreduce>>(op, "multi_leader", "each rank of a node leads a slice", sliced))};

    case Op::reduce_scatter: return {
      Algorithm::of<CirculantReduceScatter>(op, "circulant", "log p rounds that halve the open blocks"),
      Algorithm::of<RingReduceScatter>(op, "ring", "each block once round a ring", sliced),
      Algorithm::of<PairwiseReduceScatter>(op, "pairwise", "each contribution straight to its rank", {}, canonical),
      Algorithm::of<TreeReduceScatter>(op, "tree", "whole vectors up a binomial tree, then a scatter", {}, canonical),
      hierarchical(Algorithm::of<HierReduceScatter>(op, "hier", "trees in each node, circulant between them"))};

    case Op::neighbor_allgather:
    case Op::neighbor_alltoall: return {
      Algorithm::of<DirectNeighbors>(op, "direct", "each block straight along its edge")};

    default: return {  // scan and exscan
      Algorithm::of<Sliced<DoublingScan>>(op, "doubling", "log p rounds at doubling distances", sliced, canonical),
      Algorithm::of<PipelineScan>(op, "pipeline", "segments along the ranks", pipelined, ranks),
      hierarchical(Algorithm::of<Sliced<HierScan>>(op, "hier", "doubling in each node, and then between them", sliced, ranks))};
  }
}
// clang-format on

}  // namespace

Catalogue::Catalogue() {
  using enum Algorithm::Kind;
  for (const OpTraits& op : all_ops) {
    Table& table = algorithms_[index(op.op)] = schedules(op.op);
    if (!is_among_neighbors(op.op)) {
      table.push_back(
          {op.op, "shm", "shared memory, within one node", shared_memory, {}, Order::canonical});
    }
    table.push_back(
        {op.op, "auto", "the schedule of lowest cost", automatic, {}, Order::canonical});
    table.push_back({op.op, "mpi", "leave the call to the MPI", mpi, {}, Order::ranks});
  }
}

const Algorithm& Catalogue::find(Op op, std::string_view name) const {
  std::vector<std::string_view> names;
  for (const Algorithm& algorithm : of(op)) names.push_back(algorithm.name);
  return of(op)[parse_choice(name, names, "algorithm")];
}

}  // namespace copse::coll
