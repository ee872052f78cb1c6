// The table of algorithms. Selection, `copse list` and the tests all read it.
#include "coll/catalogue.hpp"

#include "base/text.hpp"
#include "coll/algorithms/allgather.hpp"
#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/barrier.hpp"
#include "coll/algorithms/bcast.hpp"
#include "coll/algorithms/reduce.hpp"
#include "coll/algorithms/scatter.hpp"

namespace copse::coll {
namespace {

// Four segments in each of two trees: enough to cover the round trip of a grant.
constexpr std::size_t default_window = 8;
constexpr std::size_t default_segment_bytes = 64 * kib;

template <class Definition>
Algorithm entry(Op op, std::string_view name, std::string_view summary, Parameters defaults = {},
                Order order = Order::halving) {
  defaults.window = default_window;
  return {.op = op,
          .name = name,
          .summary = summary,
          .schedule = schedule_of<Definition>(),
          .defaults = defaults,
          .least_radix = defaults.radix == 1 ? 1U : 2U,
          .order = order};
}

template <class Knomial>
Algorithm binomial(Op op, std::string_view summary) {
  Algorithm algorithm = entry<Knomial>(op, "binomial", summary, {.radix = 2});
  algorithm.has_fixed_radix = true;
  return algorithm;
}

std::vector<Algorithm> schedules() {
  using enum Op;
  // clang-format off
  return {
    entry<DisseminationBarrier>(barrier, "dissemination", "all ranks signal in each of log p rounds", {.radix = 2}),
    entry<TreeBarrier>(barrier, "tree", "signals go up a tree and down again", {.radix = 4}),

    binomial<KnomialBcast>(bcast, "the whole vector down a binomial tree"),
    entry<KnomialBcast>(bcast, "knomial", "the whole vector down a k-nomial tree", {.radix = 4}),
    entry<PipelineBcast>(bcast, "pipeline", "segments down a chain (radix 1) or a k-ary tree", {.radix = 1, .segment_bytes = default_segment_bytes}),
    entry<TwoTreeBcast>(bcast, "two_tree", "segments down two binary trees; for long vectors", {.segment_bytes = default_segment_bytes}),

    entry<LinearScatter>(scatter, "linear", "each block straight from the root"),
    binomial<KnomialScatter>(scatter, "subtrees' blocks down a binomial tree"),
    entry<KnomialScatter>(scatter, "knomial", "subtrees' blocks down a k-nomial tree", {.radix = 4}),

    entry<Backwards<LinearScatter>>(gather, "linear", "each block straight to the root"),
    binomial<Backwards<KnomialScatter>>(gather, "subtrees' blocks up a binomial tree"),
    entry<Backwards<KnomialScatter>>(gather, "knomial", "subtrees' blocks up a k-nomial tree", {.radix = 4}),

    entry<Allgather<TreeExchange>>(allgather, "tree", "a gather, then a bcast", {.radix = 2}),
    entry<Allgather<ButterflyExchange>>(allgather, "butterfly", "recursive doubling"),
    entry<Allgather<BruckExchange>>(allgather, "bruck", "log p rounds at doubling distances"),
    entry<Allgather<ReversedBruckExchange>>(allgather, "rbruck", "log p rounds at halving distances"),
    entry<Allgather<RingExchange>>(allgather, "ring", "p-1 rounds between neighbours; for long blocks"),

    binomial<KnomialReduce>(reduce, "partial results up a binomial tree"),
    entry<KnomialReduce>(reduce, "knomial", "partial results up a k-nomial tree", {.radix = 4}, Order::ranks),

    entry<RecursiveDoublingAllreduce>(allreduce, "recursive_doubling", "partners swap and fold whole vectors"),
    entry<RingAllreduce>(allreduce, "ring", "blocks twice round a ring; for long vectors, commutative only", {}, Order::fixed),
  };
  // clang-format on
}

PerOp<std::vector<Algorithm>> build_catalogue() {
  PerOp<std::vector<Algorithm>> catalogue;
  for (const Algorithm& algorithm : schedules()) {
    catalogue[index(algorithm.op)].push_back(algorithm);
  }
  for (const OpTraits& op : all_ops) {
    std::vector<Algorithm>& list = catalogue[index(op.op)];
    list.push_back(
        {op.op, "shm", "shared memory, within one node", Algorithm::Kind::shared_memory});
    list.push_back({op.op, "mpi", "leave the call to the MPI", Algorithm::Kind::mpi});
  }
  return catalogue;
}

}  // namespace

std::span<const Algorithm> algorithms_for(Op op) {
  // Never destroyed: a program may finalise its MPI from an exit handler that runs after ours.
  static const auto* const catalogue = new auto(build_catalogue());
  return (*catalogue)[index(op)];
}

const Algorithm& find_algorithm(Op op, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Algorithm& algorithm : algorithms_for(op)) names.push_back(algorithm.name);
  return algorithms_for(op)[parse_choice(name, names, "algorithm")];
}

// The thresholds between schedules come from their costs, not from a benchmark: on a link of
// 2 us and 10 GB/s, bandwidth starts to matter more than rounds at a few times 20 KB.
std::string_view default_rules(Op op) {
  switch (op) {
    case Op::barrier: return "shm,dissemination";
    case Op::bcast: return "shm,two_tree:256K-@3-,binomial";
    case Op::scatter:
    case Op::gather: return "shm,binomial:0-4K@8-,linear";
    case Op::allgather: return "shm,rbruck:0-64K,ring";
    case Op::reduce: return "shm,binomial";
    case Op::allreduce: return "shm,ring:64K-@3-,recursive_doubling";
  }
  return "mpi";
}

}  // namespace copse::coll
