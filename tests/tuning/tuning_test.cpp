#include <random>

#include "support/checks.hpp"
#include "support/ranks.hpp"
#include "tuning/contest.hpp"
#include "tuning/tuner.hpp"

namespace copse::test {
namespace {

using namespace tuning;

// A machine whose speed changes threefold now and then, with 20% of noise on every sample.
std::vector<double> gains_on_noisy_machine(const std::vector<double>& seconds, unsigned seed,
                                           int most_rounds = 1000) {
  std::mt19937 random(seed);
  double pace = 1;
  const auto time = [&](std::size_t candidate) {
    if (random() % 50 == 0) pace = 4 - pace;
    return pace * seconds[candidate] * std::uniform_real_distribution(0.9, 1.1)(random);
  };
  return Contest{time, [&] { return most_rounds-- == 0; }, seconds.size()}.gains();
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
        gains_on_noisy_machine({10e-6, 10e-6, 9.7e-6, 30e-6, 5e-6}, seed);
    CHECK(std::vector(gains.begin(), gains.end() - 1) == std::vector<double>(4));
    found += gains.back() > 1.7 && gains.back() < 2.2 ? 1 : 0;
  }
  CHECK(found >= 198);
}

TEST_CASE("nothing wins on too few rounds, or by less than a rule costs") {
  CHECK(gains_on_noisy_machine({10e-6, 5e-6}, 1, 8).back() == 0);
  CHECK(gains_on_noisy_machine({10e-6, 5e-6}, 1, 9).back() > 0);
  CHECK(gains_on_noisy_machine({80e-9, 40e-9}, 1).back() == 0);
}

TEST_CASE("a rule covers only lengths between cells that its algorithm has won") {
  Findings findings;
  findings[index(Op::barrier)] = {{0, {{"tree", 1.2}, {"mpi", 3}}}};
  findings[index(Op::bcast)] = {{8, {{"mpi", 9}}}, {16, {}}, {32, {{"mpi", 9}}}};
  findings[index(Op::allgather)] = {{256, {{"ring", 1.5}}},
                                    {512, {{"ring", 1.3}}},
                                    {1024, {{"ring", 1.4}, {"tree/radix=4", 2}}},
                                    {2048, {{"ring", 1.4}, {"tree/radix=4", 3}}},
                                    {4096, {}}};
  const std::string config = to_config(findings, 6, 2);
  CHECK(rules_in(config, Op::barrier) == "mpi@6-6,shm,auto");
  CHECK(rules_in(config, Op::bcast) == "shm,auto");
  CHECK(rules_in(config, Op::allgather) == "ring:256-1K@6-6,tree/radix=4:1K-2K@6-6,shm,auto");
  CHECK(rules_in(config, Op::allgatherv).starts_with("shm,auto,"));
  CHECK(config == Has{"6 ranks on 2 nodes"});
  CHECK(config == Has{"gains 1.30x to 1.50x"});
}

TEST_CASE("tuning tries the MPI in every cell, and hands it the calls if it takes no time") {
  on_engines(3, network, [](coll::Engine& engine, coll::Communicator& world) {
    double share = 0;
    const Findings findings = tune(engine, world,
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
    CHECK(rules_in(to_config(findings, 3, 3), Op::allreduce) == "mpi:8-16@3-3,shm,auto");
  });
}

}  // namespace copse::test
