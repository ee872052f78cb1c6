// The hard cases whose outcome depends on the algorithm, with each one forced in turn.
#include "base/text.hpp"
#include "coll/catalogue.hpp"
#include "pmpi/launch.hpp"

namespace copse::test {
namespace {

// In turn 0 `shm`, and then each schedule.
const Algorithm* algorithm_in_turn(Op op, std::size_t turn) {
  static const coll::Catalogue catalogue;
  if (turn == 0) return &catalogue.find(op, "shm");
  const auto all = catalogue.of(op);
  return turn <= all.size() && all[turn - 1].build != nullptr ? &all[turn - 1] : nullptr;
}

// Forces each algorithm of these collectives in some run: `shm` on one node, and the schedules on
// nodes of two ranks. The profile must show that it served at least some calls, or why not.
void with_every_algorithm(std::initializer_list<Op> ops, int ranks, const std::string& cases) {
  for (std::size_t turn = 0;; ++turn) {
    std::string settings =
        with_yield + "COPSE_ELEMENTWISE=1 " + (turn == 0 ? "" : "COPSE_RANKS_PER_NODE=2 ");
    std::vector<const Algorithm*> forced;
    for (const Op op : ops) {
      const Algorithm* const algorithm = algorithm_in_turn(op, turn);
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
