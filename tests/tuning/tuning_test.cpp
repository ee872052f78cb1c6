#include <random>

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
  Findings findings;
  findings[index(Op::barrier)] = {{0, {{"tree", 1.2}, {"mpi", 3}}}};
  findings[index(Op::bcast)] = {{8, {{"mpi", 9}}}, {16, {}}, {32, {{"mpi", 9}}}};
  findings[index(Op::allgather)] = {{256, {{"ring", 1.5}}},
                                    {512, {{"ring", 1.3}}},
                                    {1024, {{"ring", 1.4}, {"tree/radix=4", 2}}},
                                    {2048, {{"ring", 1.4}, {"tree/radix=4", 3}}},
                                    {4096, {}, false}};
  const std::string config = to_config(findings, 6, 2);
  CHECK(rules_in(config, Op::barrier) == "shm@6-6,mpi@6-6,shm,auto");
  CHECK(rules_in(config, Op::bcast) == "shm,auto");
  CHECK(rules_in(config, Op::allgather) ==
        "shm@6-6,ring:256-1K@6-6,tree/radix=4:1K-2K@6-6,shm,auto");
  CHECK(rules_in(config, Op::allgatherv).starts_with("shm@6-6,auto@6-6,"));
  CHECK(rules_in(to_config(findings, 6, 1), Op::barrier) == "mpi@6-6,shm,auto");
  CHECK(occurrences(config, "Time ran out at 4K:") == 1);
  CHECK(config == Has{"6 ranks on 2 nodes"});
  CHECK(config == Has{"gains 1.30x to 1.50x"});
}

TEST_CASE("tuning tries the MPI in every cell, and hands it the calls if it takes no time") {
  on_runtimes(3, network, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    double share = 0;
    const Findings findings = tune(runtime, world,
                                   {.ops = {Op::allreduce},
                                    .seconds = 100,
                                    .most_bytes = 16,
                                    .call_mpi = [](const coll::Collective&) {},
                                    .on_progress =
                                        [&](double now) {
                                          CHECK(now >= share);
                                          share = now;
                                        }});
    CHECK(share == 1);
    CHECK(rules_in(to_config(findings, 3, 3), Op::allreduce) == "shm@3-3,mpi:8-16@3-3,shm,auto");
  });
}

TEST_CASE("tuning tries the schedules in shared memory, but none that COPSE_REPRODUCIBLE forbids") {
  on_runtimes(3, {{"COPSE_REPRODUCIBLE", "1"}}, [](runtime::Runtime&, runtime::Dispatcher& world) {
    const std::vector<std::string> rules = rules_to_try(*world.group(), Op::allreduce);
    for (const char* allowed : {"shm_flat/segment=16K", "shm_sliced", "rabenseifner"})
      CHECK(std::ranges::count(rules, allowed) == 1);
    for (const char* forbidden : {"shm_tree", "ring", "mpi"})
      CHECK(std::ranges::count(rules, forbidden) == 0);
  });
}

}  // namespace copse::test
