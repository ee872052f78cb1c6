// Runs random/ under settings that are random too. RANDOM_JOBS makes the test longer: a job runs
// for a second without a profile, and for another with one.
#include <iostream>
#include <random>

#include "base/text.hpp"
#include "coll/catalogue.hpp"
#include "coll/rules.hpp"
#include "pmpi/launch.hpp"
#include "support/seed.hpp"

namespace copse::test {
namespace {

using Dice = std::mt19937_64;

std::uint64_t job_count() {
  const char* const value = std::getenv("RANDOM_JOBS");
  return value != nullptr ? std::stoull(value) : 10;
}

std::string random_rule(const coll::Catalogue& catalogue, Op op, Dice& dice) {
  const auto choices = catalogue.of(op);
  const Algorithm& algorithm = choices[dice() % (choices.size() - 1)];  // the last is `mpi`
  const std::string parameters = coll::format_parameters(algorithm, algorithm.defaults);
  std::string rule(algorithm.name);
  for (const auto& [name, value] : {std::pair{"radix", 2 + dice() % 4},
                                    {"segment", 1000 + dice() % 20'000},
                                    {"window", 1 + dice() % 4}}) {
    if (parameters == Has{name} && dice() % 2 == 0) rule += fmt::format("/{}={}", name, value);
  }
  return rule;
}

// Every kind of transport comes up within five jobs, and default rules in every other one. A third
// of the jobs let copse cut the vectors of a user's operator, and a third copy through the kernel.
std::string random_settings(std::uint64_t job, Dice& dice) {
  static const coll::Catalogue catalogue;
  const std::array transports{"", "COPSE_TRANSPORT=ofi", "COPSE_RANKS_PER_NODE=2",
                              "COPSE_TRANSPORT=mpi COPSE_RANKS_PER_NODE=2",
                              "COPSE_TRANSPORT=mpi COPSE_RANKS_PER_NODE=1 THREAD_LEVEL=multiple"};
  std::string settings = with_yield + transports.at(job % transports.size());
  if (job / 2 % 3 == 1) settings += " COPSE_ELEMENTWISE=1";
  if (job % 3 == 2) settings += " COPSE_SINGLE_COPY=1";
  for (const OpTraits& op : all_ops) {
    if (job % 2 == 0) break;
    settings +=
        fmt::format(" COPSE_{}={}", upper_case(op.name), random_rule(catalogue, op.op, dice));
  }
  return settings;
}

}  // namespace

TEST_CASE("random programs agree with a sequential model" * doctest::test_suite("random")) {
  Dice dice(random_seed());
  long ours = 0;
  for (std::uint64_t job = 0; job < job_count(); ++job) {
    const Folder folder;
    const std::string settings = random_settings(job, dice);
    const std::uint64_t ranks = dice() % 16 == 0 ? 1 : 2 + dice() % 5;
    for (const char* profile : {"unset COPSE_PROFILE;", "COPSE_PROFILE=run.json"}) {
      const std::string command = fmt::format("{} {} $MPIEXEC -n {} copse run random_mpi {} 1",
                                              profile, settings, ranks, dice() % 1'000'000'000);
      const Outcome outcome = shell(command, folder);
      INFO(command, "\n", outcome.out, outcome.err);
      REQUIRE(outcome.status == 0);
    }
    for (const auto& [row, calls] : read_calls(folder.path("run.json"))) {
      INFO(ranks, " ranks, ", settings, ": ", row);
      const bool must_be_passed_on =
          row == Has{"(a user's operator in a call that does not block"} ||
          (row == Has{"needs MPI_THREAD_MULTIPLE"} &&
           settings == Has{"mpi COPSE_RANKS_PER_NODE=2"});
      CHECK((row == Has{" mpi"}) == must_be_passed_on);
      ours += must_be_passed_on ? 0 : calls;
    }
  }
  std::cout << "copse ran " << ours << " calls, summed over ranks\n";
  CHECK(ours > 0);
}

TEST_CASE("random programs agree with the model on three levels" * doctest::test_suite("levels")) {
  for (const char* transport : {"", "COPSE_TRANSPORT=mpi THREAD_LEVEL=multiple"}) {
    const std::string command = fmt::format(
        "{} {} COPSE_RANKS_PER_NODE=18 COPSE_TOPOLOGY='pack:2 l3:3 core:4 pu:1' $MPIEXEC -n 35 "
        "copse run random_mpi {} 5",
        with_yield, transport, random_seed());
    const Outcome outcome = shell(command);
    INFO(command, "\n", outcome.out, outcome.err);
    CHECK(outcome.status == 0);
  }
}

TEST_CASE("Wait and Test need no private hook of the MPI's" * doctest::test_suite("random")) {
  const Outcome outcome = shell(fmt::format(
      "$MPIEXEC -n 3 env LD_PRELOAD=$YIELD:$PROGRAMS/libno_hooks.so copse run random_mpi {} 1",
      random_seed()));
  INFO(outcome.out, outcome.err);
  CHECK(outcome.status == 0);
  CHECK(occurrences(outcome.err, "a hook was refused") == (is_on_standard_abi() ? 0 : 3));
}

}  // namespace copse::test
