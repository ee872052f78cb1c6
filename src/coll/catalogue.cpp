// The table of algorithms. Selection, the `copse` command, the verifier and the tests all read it.
#include "coll/catalogue.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "coll/algorithms/allgather.hpp"
#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/alltoall.hpp"
#include "coll/algorithms/barrier.hpp"
#include "coll/algorithms/bcast.hpp"
#include "coll/algorithms/hier.hpp"
#include "coll/algorithms/hier_allreduce.hpp"
#include "coll/algorithms/hier_alltoall.hpp"
#include "coll/algorithms/hier_blocks.hpp"
#include "coll/algorithms/hier_scan.hpp"
#include "coll/algorithms/neighbor.hpp"
#include "coll/algorithms/pipelined.hpp"
#include "coll/algorithms/reduce.hpp"
#include "coll/algorithms/reduce_scatter.hpp"
#include "coll/algorithms/scan.hpp"
#include "coll/algorithms/scatter.hpp"
#include "coll/algorithms/shm_flat.hpp"
#include "coll/algorithms/shm_grid.hpp"
#include "coll/algorithms/shm_pull.hpp"
#include "coll/algorithms/shm_scan.hpp"
#include "coll/algorithms/shm_sliced.hpp"
#include "coll/algorithms/shm_tree.hpp"
#include "coll/algorithms/sliced.hpp"

namespace copse::coll {
namespace {

using Table = std::vector<Algorithm>;

constexpr Parameters pipelined{.segment_bytes = Parameters::automatic};
// Long enough to cost nothing in rounds, and short enough to bound a call's memory.
constexpr Parameters sliced{.segment_bytes = mib};
constexpr Parameters batched{.segment_bytes = most_published_bytes};

constexpr Parameters with_radix(std::size_t radix, Parameters others = {}) {
  others.radix = radix;
  return others;
}

Algorithm fixed_radix(const Algorithm& algorithm) {
  return algorithm.with(&Algorithm::has_fixed_radix, true);
}

Algorithm dealing(const Algorithm& algorithm) {
  return algorithm.with(&Algorithm::deals_elements, true);
}

Algorithm folding_for_root(const Algorithm& algorithm) {
  return algorithm.with(&Algorithm::folds_for_root, true);
}

// For the forms in which only senders and receivers know the lengths.
Algorithm measured(Algorithm::Lengths lengths, const Algorithm& algorithm) {
  return traits(algorithm.op).shape == Shape::unknown ? algorithm.with(&Algorithm::lengths, lengths)
                                                      : algorithm;
}

// It serves every collective but those among neighbours, and comes first.
Algorithm flat_schedule(Op op) {
  const Algorithm flat =
      Algorithm::of<ShmFlat>(op, "shm_flat", "each rank reads straight from all its sources",
                             op == Op::barrier ? Parameters() : pipelined, Order::canonical)
          .in_one_node();
  if (family(op) == Op::reduce_scatter) return dealing(flat);
  return measured(traits(op).rooted ? Algorithm::Lengths::padded : Algorithm::Lengths::longest,
                  flat);
}

// Where two cost the same, `auto` takes the earlier. So `rabenseifner` comes before `circulant`,
// whose longest messages go the furthest (bench/simulate).
// clang-format off
Table schedules(Op op) {
  using enum Order;
  using enum Algorithm::Lengths;
  const bool is_even = traits(op).shape == Shape::even;
  switch (family(op)) {
    case Op::barrier: return {
      Algorithm::of<ShmTree>(op, "shm_tree", "signals go up the node's levels and down again").in_one_node(),
      Algorithm::of<DisseminationBarrier>(op, "dissemination", "all ranks signal in each of log p rounds", with_radix(2)),
      Algorithm::of<TreeBarrier>(op, "tree", "signals go up a tree and down again", with_radix(4)),
      Algorithm::of<HierBarrier>(op, "hier", "shared memory in each node, dissemination between them").in_each_node()};

    case Op::bcast: return {
      Algorithm::of<ShmTree>(op, "shm_tree", "segments down the node's levels", pipelined).in_one_node(),
      fixed_radix(Algorithm::of<Sliced<KnomialBcast>>(op, "binomial", "the whole vector down a binomial tree", with_radix(2, sliced))),
      Algorithm::of<Sliced<KnomialBcast>>(op, "knomial", "the whole vector down a k-nomial tree", with_radix(4, sliced)),
      Algorithm::of<PipelinedBcast<KaryFlow>>(op, "pipeline", "segments down a chain (radix 1) or a k-ary tree", with_radix(1, pipelined)),
      Algorithm::of<PipelinedBcast<TwoTreeFlow>>(op, "two_tree", "segments down two binary trees", pipelined),
      Algorithm::of<Sliced<ScatterAllgatherBcast>>(op, "scatter_allgather", "a binomial scatter, then a ring", sliced),
      Algorithm::of<PipelinedBcast<CirculantFlow>>(op, "circulant", "segments in the fewest possible rounds", pipelined),
      Algorithm::of<HierBcast>(op, "hier", "circulant between nodes, shared memory in each", pipelined).in_each_node(),
      Algorithm::of<Sliced<HierKnomial>>(op, "hier_knomial", "a k-nomial tree between nodes, shared memory in each", with_radix(4, sliced)).in_each_node()};

    case Op::scatter: {
      const Algorithm linear = Algorithm::of<LinearScatter>(op, "linear", "each block straight from the root");
      const Algorithm hier = Algorithm::of<HierScatter>(op, "hier", "a k-nomial tree between nodes, shared memory in each", with_radix(4)).in_each_node();
      if (!is_even) return {linear, measured(padded, hier)};
      return {
      Algorithm::of<ShmPullScatter>(op, "shm_pull", "each rank reads the root's own buffer").in_one_node(),
      linear,
      fixed_radix(Algorithm::of<KnomialScatter>(op, "binomial", "subtrees' blocks down a binomial tree", with_radix(2))),
      Algorithm::of<KnomialScatter>(op, "knomial", "subtrees' blocks down a k-nomial tree", with_radix(4)),
      hier};
    }

    case Op::gather: {
      const Algorithm linear = Algorithm::of<Backwards<LinearScatter>>(op, "linear", "each block straight to the root");
      const Algorithm hier = Algorithm::of<HierScatter>(op, "hier", "shared memory in each node, a k-nomial tree between them", with_radix(4)).in_each_node();
      if (!is_even) return {linear, measured(padded, hier)};
      return {
      linear,
      fixed_radix(Algorithm::of<Backwards<KnomialScatter>>(op, "binomial", "subtrees' blocks up a binomial tree", with_radix(2))),
      Algorithm::of<Backwards<KnomialScatter>>(op, "knomial", "subtrees' blocks up a k-nomial tree", with_radix(4)),
      hier};
    }

    case Op::allgather: return {
      Algorithm::of<ShmGridAllgather>(op, "shm_grid", "within rows of ranks, and then between the rows").in_one_node(),
      Algorithm::of<Allgather<BruckExchange>>(op, "bruck", "log p rounds at doubling distances"),
      Algorithm::of<Allgather<ReversedBruckExchange>>(op, "rbruck", "log p rounds at halving distances"),
      Algorithm::of<Allgather<ButterflyExchange>>(op, "butterfly", "recursive doubling"),
      Algorithm::of<Allgather<RingExchange>>(op, "ring", "p-1 rounds between neighbours"),
      Algorithm::of<Allgather<TreeExchange>>(op, "tree", "a gather, then a bcast", with_radix(2)),
      Algorithm::of<HierAllgather>(op, "hier", "Bruck between nodes, shared memory in each").in_each_node()};

    case Op::alltoall: {
      const Algorithm pairwise = Algorithm::of<PairwiseAlltoall>(op, "pairwise", "each block straight to its rank");
      const Algorithm hier = Algorithm::of<HierAlltoall>(op, "hier", "one message for each pair of nodes").in_each_node();
      if (!is_even) return {pairwise, measured(padded, hier)};
      return {
      Algorithm::of<ShmPullAlltoall>(op, "shm_pull", "each rank reads the others' own buffers").in_one_node(),
      pairwise,
      Algorithm::of<BruckAlltoall>(op, "bruck", "log p rounds, relaying blocks", with_radix(2)),
      hier};
    }

    case Op::reduce: return {
      Algorithm::of<ShmTree>(op, "shm_tree", "segments up the node's levels", pipelined).in_one_node(),
      folding_for_root(Algorithm::of<ShmSliced>(op, "shm_sliced", "each rank folds a slice, and the root collects them", batched, canonical).in_one_node()),
      folding_for_root(Algorithm::of<ShmGridReduce>(op, "shm_grid", "slices within each cache, and then between the caches", batched).in_one_node()),
      fixed_radix(Algorithm::of<Sliced<KnomialReduce>>(op, "binomial", "partial results up a binomial tree", with_radix(2, sliced), canonical)),
      Algorithm::of<Sliced<KnomialReduce>>(op, "knomial", "partial results up a k-nomial tree", with_radix(4, sliced), ranks),
      Algorithm::of<PipelinedReduce<KaryFlow>>(op, "pipeline", "segments up a chain (radix 1) or a k-ary tree", with_radix(1, pipelined)),
      Algorithm::of<PipelinedReduce<OrderedTwoTreeFlow>>(op, "two_tree", "segments up two binary trees", pipelined, ranks_at_root_0),
      Algorithm::of<PipelinedReduce<CirculantFlow>>(op, "circulant", "segments in the fewest possible rounds", pipelined),
      folding_for_root(Algorithm::of<HierReduce>(op, "hier", "shared memory in each node, circulant between them", pipelined).in_each_node()),
      folding_for_root(Algorithm::of<Sliced<HierKnomial>>(op, "hier_knomial", "shared memory in each node, a k-nomial tree between them", with_radix(4, sliced)).in_each_node())};

    case Op::allreduce: return {
      Algorithm::of<ShmTree>(op, "shm_tree", "segments up the node's levels and down again", pipelined).in_one_node(),
      Algorithm::of<ShmSliced>(op, "shm_sliced", "each rank folds a slice, and all collect them", batched, canonical).in_one_node(),
      Algorithm::of<ShmGridReduce>(op, "shm_grid", "slices within each cache, and then between the caches", batched).in_one_node(),
      Algorithm::of<Sliced<ButterflyAllreduce<RecursiveDoubling>>>(op, "recursive_doubling", "partners swap and fold whole vectors", sliced, canonical),
      Algorithm::of<Sliced<ButterflyAllreduce<Rabenseifner>>>(op, "rabenseifner", "recursive halving, then doubling", sliced, canonical),
      Algorithm::of<Sliced<CirculantAllreduce>>(op, "circulant", "a reduce-scatter and an allgather in 2 log p rounds", sliced),
      Algorithm::of<Sliced<RingAllreduce>>(op, "ring", "blocks twice round a ring", sliced),
      Algorithm::of<TwoTreeAllreduce>(op, "two_tree", "segments up two binary trees and down again", pipelined, ranks),
      Algorithm::of<HierAllreduce<OneLeader<CirculantAllreduce>>>(op, "hier", "shared memory in each node, circulant between them", pipelined).in_each_node(),
      Algorithm::of<HierAllreduce<OneLeader<ButterflyAllreduce<RecursiveDoubling>>>>(op, "hier_doubling", "shared memory in each node, recursive doubling between them", pipelined).in_each_node(),
      dealing(Algorithm::of<HierAllreduce<SeveralLeaders>>(op, "multi_leader", "each rank of a node leads a block", pipelined).in_each_node())};

    case Op::reduce_scatter: return {
      Algorithm::of<CirculantReduceScatter>(op, "circulant", "log p rounds that halve the open blocks"),
      Algorithm::of<RingReduceScatter>(op, "ring", "each block once round a ring", sliced),
      Algorithm::of<PairwiseReduceScatter>(op, "pairwise", "each contribution straight to its rank", {}, canonical),
      Algorithm::of<TreeReduceScatter>(op, "tree", "whole vectors up a binomial tree, then a scatter", {}, canonical),
      dealing(Algorithm::of<HierReduceScatter>(op, "hier", "shared memory in each node, circulant between them").in_each_node())};

    case Op::neighbor_allgather:
    case Op::neighbor_alltoall: return {
      Algorithm::of<DirectNeighbors>(op, "direct", "each block straight along its edge")};

    default: return {  // scan and exscan
      Algorithm::of<ShmScan<DoublingNodeScan>>(op, "shm_doubling", "log p hops at doubling distances", {}, canonical).in_one_node(),
      dealing(Algorithm::of<ShmScan<SlicedNodeScan>>(op, "shm_sliced", "each rank folds a slice of all prefixes", {}, ranks).in_one_node()),
      Algorithm::of<Sliced<DoublingScan>>(op, "doubling", "log p rounds at doubling distances", sliced, canonical),
      Algorithm::of<PipelineScan>(op, "pipeline", "segments along the ranks", pipelined, ranks),
      Algorithm::of<Sliced<HierScan<DoublingNodeScan>>>(op, "hier", "doubling in each node, and then between them", sliced, ranks).in_each_node(),
      dealing(Algorithm::of<Sliced<HierScan<SlicedNodeScan>>>(op, "hier_sliced", "slices in each node, doubling between them", sliced, ranks).in_each_node())};
  }
}
// clang-format on

}  // namespace

Catalogue::Catalogue() {
  using enum Algorithm::Kind;
  for (const OpTraits& op : all_ops) {
    Table& table = algorithms_[index(op.op)] = schedules(op.op);
    if (!is_among_neighbors(op.op)) {
      table.insert(table.begin(), flat_schedule(op.op));
      table.push_back(
          {op.op, "shm", "the shm_ schedule of lowest cost", shared_memory, {}, Order::canonical});
    }
    table.push_back(
        {op.op, "auto", "the schedule of lowest cost", automatic, {}, Order::canonical});
    table.push_back({op.op, "mpi", "leave the call to the MPI", mpi, {}, Order::ranks});
  }
}

const Algorithm& Catalogue::find(Op op, std::string_view name) const {
  if (const auto exact = std::ranges::find(of(op), name, &Algorithm::name); exact != of(op).end())
    return *exact;
  std::vector<std::string_view> names;
  for (const Algorithm& algorithm : of(op)) names.push_back(algorithm.name);
  return of(op)[parse_choice(name, names, "algorithm")];
}

}  // namespace copse::coll
