// The hard cases whose outcome depends on the algorithm, with each one forced in turn.
#include "base/text.hpp"
#include "coll/catalogue.hpp"
#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

// Those that need one node, or all the others.
const Algorithm* algorithm_in_turn(Op op, bool is_one_node, std::size_t turn) {
  static const coll::Catalogue catalogue;
  for (const Algorithm& algorithm : catalogue.of(op)) {
    const bool needs_one_node = algorithm.sharing == Algorithm::Sharing::in_one_node;
    if (algorithm.build != nullptr && needs_one_node == is_one_node && turn-- == 0)
      return &algorithm;
  }
  return nullptr;
}

// Forces each algorithm of these collectives in some run: on one node if it needs that, and
// otherwise on nodes of two ranks. The profile must show that it served at least some calls, or why
// not.
void with_every_algorithm(std::initializer_list<Op> ops, int ranks, const std::string& cases,
                          bool is_one_node = false) {
  if (!is_one_node) with_every_algorithm(ops, ranks, cases, true);
  for (std::size_t turn = 0;; ++turn) {
    std::string settings =
        with_yield + "COPSE_ELEMENTWISE=1 " + (is_one_node ? "" : "COPSE_RANKS_PER_NODE=2 ");
    std::vector<const Algorithm*> forced;
    for (const Op op : ops) {
      const Algorithm* const algorithm = algorithm_in_turn(op, is_one_node, turn);
      if (algorithm == nullptr) continue;
      forced.push_back(algorithm);
      settings += fmt::format("COPSE_{}={} ", upper_case(name(op)), algorithm->name);
    }
    if (forced.empty()) return;
    const Calls calls = launch_ours(ranks, settings, cases);
    for (const Algorithm* algorithm : forced) {
      const std::string ran = fmt::format("{} {}", name(algorithm->op), algorithm->name);
      const Has declined{fmt::format("(not {}: the operator is not commutative)", algorithm->name)};
      INFO(ran);
      CHECK(std::ranges::any_of(
          calls, [&](const auto& row) { return row.first == ran || row.first == declined; }));
    }
  }
}

}  // namespace

TEST_SUITE("every algorithm") {
  TEST_CASE("different datatypes on different ranks") {
    with_every_algorithm({Op::bcast, Op::scatter, Op::gather, Op::allgather, Op::alltoall}, 5,
                         "ranks spell one message*");
  }

  TEST_CASE("an operator that is not commutative folds in rank order") {
    with_every_algorithm({Op::reduce, Op::allreduce, Op::reduce_scatter, Op::reduce_scatter_block,
                          Op::scan, Op::exscan},
                         7, "an operator that is not commutative");
  }

  TEST_CASE("uneven blocks: one rank's columns, empty types, and far displacements") {
    with_every_algorithm({Op::scatterv, Op::gatherv, Op::alltoallv}, 3,
                         "columns on one rank*,empty types*,a far displacement");
  }

  TEST_CASE("an in-place reduce to a root other than 0") {
    with_every_algorithm({Op::reduce}, 4, "an in-place reduce to rank 1");
  }

  TEST_CASE("floating-point results do not depend on who arrives first") {
    with_every_algorithm({Op::allreduce}, 6, "the same bits*");
  }
}

}  // namespace copse::test
