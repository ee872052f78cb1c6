// Orders of progress that a real machine brings about too rarely.
#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "coll/staged_node.hpp"
#include "support/large_node.hpp"

namespace copse::test {
namespace {

// Long runs of one call let some ranks get a whole ring ahead of others. A refused pull would need
// messages.
Program random_program(std::mt19937& dice, int ranks, std::size_t steps,
                       const std::vector<std::size_t>& lengths) {
  static const coll::Catalogue catalogue;
  std::vector<const Algorithm*> algorithms;
  for (const OpTraits& op : all_ops) {
    for (const Algorithm& algorithm : catalogue.of(op.op)) {
      if (algorithm.sharing == Algorithm::Sharing::in_one_node && op.shape != Shape::unknown &&
          algorithm.name != "shm_pull") {
        algorithms.push_back(&algorithm);
      }
    }
  }
  Program program;
  while (program.size() < steps) {
    const Algorithm& algorithm = *algorithms[dice() % algorithms.size()];
    const Op op = algorithm.op;
    const StagedNode::Step step{op, traits(op).rooted ? static_cast<int>(dice() % ranks) : 0,
                                op == Op::barrier ? 0 : lengths[dice() % lengths.size()],
                                algorithm.name};
    const bool repeats = traits(op).rooted && step.bytes < 8000 && dice() % 6 == 0;
    program.insert(program.end(), repeats ? 70 : 1, step);
  }
  return program;
}

// Always the first rank that can move, in an order that changes now and then.
void run_unfairly(std::mt19937& dice, const std::vector<Locality>& places, const Program& program,
                  std::uint64_t first_round = 0) {
  StagedNode node(places);
  node.skip_rounds(first_round);
  node.share_buffers(3);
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
    run_unfairly(
        dice, std::vector<Locality>(ranks),
        random_program(dice, ranks, 400, {8, 48, 56, 1024, 1032, 4096, 8200, 72'000, 320'000}));
  }
}

TEST_CASE("results stay right when the round outgrows 32 bits, and 48") {
  std::mt19937 dice(1);
  for (const int bits : {32, 48}) {
    for (const int ranks : {2, 3}) {
      Program program(200, {Op::barrier});
      std::ranges::copy(random_program(dice, ranks, 400, {8, 64, 72'000}), back_inserter(program));
      run_unfairly(dice, std::vector<Locality>(ranks), program, (std::uint64_t{1} << bits) - 256);
    }
  }
}

TEST_CASE(
    "ranks that borrow their ring buffers get every bit right, also in calls of several pieces") {
  std::mt19937 dice(1);
  for (const int ranks : {9, 17, 24})
    run_unfairly(dice, std::vector<Locality>(ranks),
                 random_program(dice, ranks, 300, {8, 64, 1032, 8200}));
  run_unfairly(dice, std::vector<Locality>(20), random_program(dice, 20, 20, {140'000}));
}

TEST_CASE("many ranks get every bit right when calls along the node's levels mix with others") {
  int seed = 0;
  for (const LargeNode& node : {nodes_of_128[0],
                                nodes_of_128[1],
                                {"pack:1 core:17 pu:1", 17, 1},
                                {"pack:2 l3:3 core:7 pu:1", 42, 21}}) {
    INFO(std::string(node.synthetic));
    std::mt19937 dice(++seed);
    run_unfairly(dice, node.localities(),
                 random_program(dice, node.ranks, 20'000 / node.ranks, {8, 16, 48, 56, 160}));
  }
}

}  // namespace copse::test
