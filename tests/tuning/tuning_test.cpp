#include <array>
#include <random>
#include <utility>

#include "support/checks.hpp"
#include "support/ranks.hpp"
#include "tuning/contest.hpp"
#include "tuning/tuner.hpp"

namespace copse::test {
namespace {

using namespace tuning;

// A machine whose speed changes threefold now and then, with 20% of noise on every sample.
Contest::Result on_noisy_machine(const std::vector<double>& seconds, unsigned seed,
                                 int most_samples = 1000) {
  std::mt19937 random(seed);
  double pace = 1;
  const auto time = [&](std::size_t candidate) {
    if (random() % 50 == 0) pace = 4 - pace;
    return pace * seconds[candidate] * std::uniform_real_distribution(0.9, 1.1)(random);
  };
  return Contest{time, [&] { return most_samples-- == 0; }, seconds.size()}.run();
}

std::string rules_in(const std::string& config, Op op) {
  const Folder folder;
  const coll::Selector selector(Settings::load({{"COPSE_CONFIG", folder.write("tuned", config)}}));
  return format_rules(selector.rules(op));
}

}  // namespace

TEST_CASE("a contest finds a real gain, and takes no noise for one") {
  int found = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    const std::vector<double> gains =
        on_noisy_machine({10e-6, 10e-6, 9.7e-6, 30e-6, 5e-6}, seed).gains;
    CHECK(std::vector(gains.begin(), gains.end() - 1) == std::vector<double>(4));
    found += gains.back() > 1.7 && gains.back() < 2.2 ? 1 : 0;
  }
  CHECK(found >= 198);
}

TEST_CASE("nothing wins on too few rounds, or by less than a rule costs") {
  const Contest::Result cut_short = on_noisy_machine({10e-6, 5e-6}, 1, 8);
  CHECK(cut_short.gains.back() == 0);
  CHECK_FALSE(cut_short.is_decided);
  CHECK(on_noisy_machine({10e-6, 5e-6}, 1, 9).gains.back() > 0);
  CHECK(on_noisy_machine({10e-6, 50e-6}, 1, 8).is_decided);
  CHECK(on_noisy_machine({80e-9, 40e-9}, 1).gains.back() == 0);
}

TEST_CASE("a candidate may stumble in its first round") {
  int samples = 0;
  const auto time = [&](std::size_t candidate) {
    if (candidate == 0) return 10e-6;
    return ++samples == 1 ? 1.0 : 5e-6;
  };
  CHECK(Contest{time, [] { return false; }, 2}.run().gains.back() > 1.9);
}

TEST_CASE("a rule covers only lengths between cells that its algorithm has won") {
  Findings findings{.ranks = 6, .nodes = 2};
  findings.cells[{Op::barrier, 6, true}] = {{0, {{"tree", 1.2}, {"mpi", 3}}}};
  findings.cells[{Op::bcast, 6, true}] = {
      {8, {{"mpi", 9}}}, {16, {}}, {32, {{"mpi", 9}}}, {128, {{"mpi", 9}}}};
  findings.cells[{Op::barrier, 3, false}] = {{0, {{"tree", 2}}}};
  findings.cells[{Op::allgather, 6, true}] = {{256, {{"ring", 1.5}}},
                                              {512, {{"ring", 1.3}}},
                                              {1024, {{"ring", 1.4}, {"tree/radix=4", 2}}},
                                              {2048, {{"ring", 1.4}, {"tree/radix=4", 3}}},
                                              {4096, {}, false}};
  const std::string config = to_config(findings);
  CHECK(rules_in(config, Op::barrier) == "tree@3-3,shm@6-6,mpi@6-6,shm,auto");
  CHECK(rules_in(config, Op::bcast) == "shm,auto");
  CHECK(rules_in(config, Op::allgather) ==
        "shm@6-6,ring:256-1K@6-6,tree/radix=4:1K-2K@6-6,shm,auto");
  CHECK(rules_in(config, Op::allgatherv).starts_with("shm@6-6,auto@6-6,"));
  CHECK(occurrences(config, "Time ran out at 4K:") == 1);
  CHECK(config == Has{"6 ranks on 2 nodes"});
  CHECK(config == Has{"gains 1.30x to 1.50x"});
}

TEST_CASE("a rule that cannot name lengths must have won them all") {
  Findings findings{.ranks = 4, .nodes = 2};
  findings.cells[{Op::gatherv, 4, true}] = {{8, {{"mpi", 2}}}, {4096, {{"mpi", 3}}}};
  findings.cells[{Op::scatterv, 4, true}] = {{8, {{"mpi", 2}}}, {16, {{"mpi", 2}}}, {4096, {}}};
  findings.cells[{Op::alltoallv, 2}] = {{8, {{"mpi", 9}, {"shm_flat", 2}}},
                                        {16, {{"shm_flat", 2}}}};
  const std::string config = to_config(findings);
  CHECK(rules_in(config, Op::gatherv) == "mpi@4-4,auto");
  CHECK(rules_in(config, Op::scatterv) == "auto");
  CHECK(rules_in(config, Op::alltoallv).starts_with("shm_flat@2-2,"));
  CHECK(rules_in(config, Op::alltoallw).starts_with("auto@2-2,"));
}

TEST_CASE("a plan from a profile has its heaviest calls, and no waiting") {
  profile::Report report{.ranks = 8};
  const auto add = [&](const char* op, std::uint64_t size_class, std::uint64_t ranks,
                       double seconds, double wait_seconds = 0) {
    report.blocks[{.op = op, .communicator = std::to_string(ranks), .size_class = size_class}] = {
        .calls = 10, .participants = 10 * ranks, .seconds = seconds, .wait_seconds = wait_seconds};
  };
  add("allreduce", 4, 8, 2);
  add("iallreduce", 4, 8, 2);
  add("alltoallv", 1024, 4, 3);
  add("barrier", 0, 8, 50, 49);
  add("bcast", 256, 8, 0.1);
  add("bcast", 256, 1, 90);
  add("neighbor_alltoall", 256, 8, 90);
  const std::vector ops{Op::barrier, Op::bcast, Op::alltoallv, Op::allreduce};
  CHECK(plan_from(report, ops, 8, 2048) == std::vector<Target>{{Op::allreduce, 8, 8},
                                                               {Op::allreduce, 8, 16},
                                                               {Op::alltoallv, 4, 1024},
                                                               {Op::alltoallv, 4, 2048},
                                                               {Op::barrier, 8, 0}});
  CHECK(error_of([&] { plan_from(report, ops, 4, 2048); }) == Has{"is of 8 ranks"});
  CHECK(error_of([&] { plan_from(report, std::array{Op::scan}, 8, 2048); }) == Has{"no call"});
}

TEST_CASE("tuning tries the MPI in every cell, and hands it the calls if it takes no time") {
  on_runtimes(3, network, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    double share = 0;
    std::vector<Target> plan = plan_all(std::array{Op::allreduce}, 3, 16);
    plan.push_back({Op::alltoallv, 2, 4096});
    const auto call_mpi = [&](const coll::Collective&, int ranks) { CHECK(world.rank() < ranks); };
    const auto on_progress = [&](double now) { CHECK(now >= std::exchange(share, now)); };
    const std::string config = to_config(tune(runtime, world, {plan, 100, call_mpi, on_progress}));
    CHECK(share == 1);
    CHECK(rules_in(config, Op::allreduce) == "shm@3-3,mpi:8-16@3-3,shm,auto");
    CHECK(rules_in(config, Op::alltoallv).starts_with("mpi@2-2,"));
    const Folder folder;
    const Settings tuned = Settings::load({{"COPSE_CONFIG", folder.write("tuned", config)}});
    CHECK(tuned.latency_seconds.has_value());
    CHECK(tuned.bytes_per_second.has_value());
  });
}

TEST_CASE("tuning tries no algorithm that an empty block could hang") {
  const coll::Selector selector{Settings()};
  CHECK(rules_to_try(selector, Op::gatherv, Nodes(std::array{0, 0, 0})) ==
        std::vector<std::string>{"", "linear", "mpi"});
}

TEST_CASE("tuning tries the schedules in shared memory, but none that COPSE_REPRODUCIBLE forbids") {
  on_runtimes(3, {{"COPSE_REPRODUCIBLE", "1"}},
              [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
                const std::vector<std::string> rules =
                    rules_to_try(runtime.selector(), Op::allreduce, world.group()->nodes());
                for (const char* allowed : {"shm_flat/segment=16K", "shm_sliced", "rabenseifner"})
                  CHECK(std::ranges::count(rules, allowed) == 1);
                for (const char* forbidden : {"shm_tree", "ring", "mpi"})
                  CHECK(std::ranges::count(rules, forbidden) == 0);
              });
}

}  // namespace copse::test
