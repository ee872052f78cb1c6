#include "support/canonical_sum.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

std::vector<double> sums(runtime::Dispatcher& communicator, Op op, std::size_t count) {
  static const auto sum = datav::builtin_reduction(Operator::sum, Scalar::float64);
  const int rank = communicator.rank();
  const bool scatters = op == Op::reduce_scatter_block;
  std::vector<double> own(scatters ? count * communicator.size() : count);
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = term(rank, i);
  std::vector<double> result(count);
  const int root = op == Op::reduce ? 1 : 0;
  communicator.run(
      {op, false, root, 8 * count, {own.data(), 8 * own.size()}, {result.data(), 8 * count}, &sum});
  return result;
}

// Whether this rank's result has exactly the bits of the canonical order.
bool is_canonical(runtime::Dispatcher& communicator, Op op, std::size_t count) {
  const std::vector<double> result = sums(communicator, op, count);
  const int rank = communicator.rank();
  const bool scatters = op == Op::reduce_scatter_block;
  const int ranks = is_scan(op) ? scanned_ranks(op, rank) : communicator.size();
  if (ranks == 0 || (op == Op::reduce && rank != 1)) return true;
  for (std::size_t i = 0; i < count; ++i) {
    if (result[i] != canonical_sum(0, ranks, is_scan(op), (scatters ? rank * count : 0) + i))
      return false;
  }
  return true;
}

constexpr std::array reductions{Op::reduce, Op::allreduce, Op::reduce_scatter_block, Op::scan,
                                Op::exscan};

}  // namespace

TEST_CASE("COPSE_REPRODUCIBLE gives the same bits for every length, transport and placement") {
  for (Environment environment : {shared_memory, network, mixed, {{"COPSE_RANKS_PER_NODE", "2"}}}) {
    environment["COPSE_REPRODUCIBLE"] = "1";
    for (const int ranks : {3, 7, 8}) {
      on_runtimes(ranks, environment, [](runtime::Runtime&, runtime::Dispatcher& world) {
        for (const Op op : reductions) {
          INFO(name(op));
          for (const std::size_t count : {1, 1000, 150'001}) CHECK(is_canonical(world, op, count));
        }
      });
    }
  }
}

TEST_CASE("without it, a long sum across nodes does round differently") {
  on_runtimes(7, network, [](runtime::Runtime&, runtime::Dispatcher& world) {
    CHECK_FALSE(is_canonical(world, Op::allreduce, 150'001));
  });
}

TEST_CASE("a communicator's first call gives the same bits as its later ones") {
  for (const Environment& environment : {shared_memory, mixed}) {
    on_runtimes(7, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      runtime::Dispatcher fresh(runtime, world.group(), 1);
      for (const Op op : reductions) {
        const std::vector<double> first = sums(fresh, op, 2000);
        for (int call = 0; call < 10; ++call) CHECK(sums(fresh, op, 2000) == first);
      }
    });
  }
}

}  // namespace copse::test
