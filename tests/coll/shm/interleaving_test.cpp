// Orders of progress that a real machine brings about too rarely.
#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "coll/shm/staged_node.hpp"
#include "support/large_node.hpp"

namespace copse::test {
namespace {

// Long runs of one call let some ranks get a whole ring ahead of others.
Program random_program(std::mt19937& dice, int ranks, std::size_t steps,
                       const std::vector<std::size_t>& counts) {
  constexpr std::array ops{Op::barrier, Op::bcast,     Op::bcast,    Op::scatter,
                           Op::reduce,  Op::allreduce, Op::alltoall, Op::reduce_scatter_block};
  Program program;
  while (program.size() < steps) {
    const Op op = ops.at(dice() % ops.size());
    const StagedNode::Step step{op, traits(op).rooted ? static_cast<int>(dice() % ranks) : 0,
                                op == Op::barrier ? 0 : counts[dice() % counts.size()]};
    const bool repeats = traits(op).rooted && step.count < 1000 && dice() % 6 == 0;
    program.insert(program.end(), repeats ? 70 : 1, step);
  }
  return program;
}

// Always the first rank that can move, in an order that changes now and then.
void run_unfairly(std::mt19937& dice, const std::vector<Locality>& places, const Program& program,
                  std::uint64_t first_round = 0, bool is_crowded = false) {
  StagedNode node(places, is_crowded);
  node.skip_rounds(first_round);
  std::vector<int> order(node.ranks());
  std::iota(order.begin(), order.end(), 0);
  for (int idle_sweeps = 0; idle_sweeps < 10; ++idle_sweeps) {
    if (dice() % 4 == 0) std::ranges::shuffle(order, dice);
    for (const int rank : order) {
      while (node.advance(rank, program) != Progress::none) idle_sweeps = 0;
    }
  }
  for (const int rank : order) REQUIRE(node.steps_done_by(rank) == program.size());
  CHECK(node.wrong_results() == 0);
}

}  // namespace

TEST_CASE("a few ranks get every bit right, however far one runs ahead") {
  for (int seed = 0; seed < 30; ++seed) {
    INFO("seed ", seed);
    std::mt19937 dice(seed);
    const int ranks = 2 + seed % 5;
    run_unfairly(dice, std::vector<Locality>(ranks),
                 random_program(dice, ranks, 400, {1, 7, 8, 128, 129, 512, 1025, 9000, 40'000}));
  }
}

TEST_CASE("results stay right when the round outgrows 32 bits, and the 48 of a sequence number") {
  std::mt19937 dice(1);
  for (const int bits : {32, 48}) {
    for (const int ranks : {2, 3}) {
      Program program(200, {Op::barrier});
      std::ranges::copy(random_program(dice, ranks, 400, {1, 8, 9000}), back_inserter(program));
      run_unfairly(dice, std::vector<Locality>(ranks), program, (std::uint64_t{1} << bits) - 256);
    }
  }
}

TEST_CASE("ranks that share cores get every bit right, also in calls of several batches") {
  std::mt19937 dice(1);
  for (const int ranks : {9, 17, 24}) {
    run_unfairly(dice, std::vector<Locality>(ranks),
                 random_program(dice, ranks, 300, {1, 8, 129, 1025, 5000}), 0, true);
  }
  run_unfairly(dice, std::vector<Locality>(24), random_program(dice, 24, 12, {50'000}), 0, true);
}

TEST_CASE("many ranks get every bit right when calls along the node tree mix with others") {
  int seed = 0;
  for (const LargeNode& node : {nodes_of_128[1],
                                nodes_of_128[3],
                                {"pack:1 core:17 pu:1", 17, 1},
                                {"pack:2 l3:3 core:7 pu:1", 42, 21}}) {
    INFO(std::string(node.synthetic));
    std::mt19937 dice(++seed);
    run_unfairly(dice, node.localities(),
                 random_program(dice, node.ranks, 40'000 / node.ranks, {1, 2, 7, 8, 20, 129}));
  }
}

}  // namespace copse::test
