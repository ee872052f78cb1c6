// Every algorithm of the catalogue, on 1 to 17 ranks and every root.
#include <atomic>
#include <numeric>

#include "base/posix.hpp"
#include "base/text.hpp"
#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// The algorithm as it comes, and with its parameters at their least comfortable.
std::vector<std::string> rules_for(const Algorithm& algorithm) {
  const std::string defaults = coll::format_parameters(algorithm, algorithm.defaults);
  std::string odd(algorithm.name);
  if (defaults == Has{"radix"}) odd += "/radix=3";
  if (defaults == Has{"segment"}) odd += "/segment=3000";
  if (defaults == Has{"window"}) odd += "/window=1";
  if (odd == algorithm.name) return {odd};
  return {std::string(algorithm.name), odd};
}

// Interleaves the ranks over the nodes.
std::vector<int> shuffled(int ranks) {
  std::vector<int> members(ranks);
  std::iota(members.begin(), members.end(), 0);
  std::ranges::stable_sort(members, std::greater(), [](int rank) { return rank % 3; });
  return members;
}

class Matrix {
 public:
  Matrix(runtime::Runtime& runtime, std::atomic<int>& arrivals)
      : runtime_(runtime), arrivals_(arrivals) {}

  void try_rule(const Algorithm& algorithm, const std::string& rule) {
    INFO(rule);
    const Op op = algorithm.op;
    const coll::Selector selector(Settings::load({{"COPSE_" + upper_case(name(op)), rule}}));
    runtime::Dispatcher communicator(
        runtime_, runtime_.make_group(shuffled(runtime_.ranks()), &selector), ++contexts_);
    if (op == Op::barrier) return try_barrier(communicator, algorithm);
    for (int root = 0; root < (traits(op).rooted ? runtime_.ranks() : 2); ++root) {
      // Nothing; within a slot; beyond it; and beyond an eager message, in several segments.
      for (const std::size_t bytes : {0, 9, 65, 16'411})
        try_call(communicator, algorithm, root, bytes);
    }
    // Several default segments, and more than once round a ring buffer.
    const std::size_t longest = traits(op).shape == Shape::vector ? 300'007 : 70'001;
    try_call(communicator, algorithm, runtime_.ranks() / 2, longest);
  }

 private:
  static void check_ran(const Algorithm& algorithm, std::string_view name) {
    REQUIRE((name == algorithm.name) == (algorithm.kind == Algorithm::Kind::schedule));
    if (algorithm.kind == Algorithm::Kind::shared_memory) REQUIRE(name.starts_with("shm_"));
  }

  void try_call(runtime::Dispatcher& communicator, const Algorithm& algorithm, int root,
                std::size_t bytes) {
    const std::uint64_t common = mix(contexts_, ++calls_);
    const std::uint64_t own = mix(common, communicator.rank());
    const Trial::Shape shape{
        .op = algorithm.op,
        .root = traits(algorithm.op).rooted ? root : 0,
        .bytes = bytes,
        .commutative = algorithm.order < (root == 0 ? Order::ranks_at_root_0 : Order::ranks) ||
                       common % 3 == 0,
        .in_place = (own & 1) != 0,
        .has_gaps = (own & 2) != 0,
        .seed = calls_,
        .is_shared = (own & 4) != 0};
    check_ran(algorithm, run_trial(communicator, shape));
  }

  // Each rank in turn comes last, and nobody may have left by then.
  void try_barrier(runtime::Dispatcher& communicator, const Algorithm& algorithm) {
    for (int late = 0; late < communicator.size(); ++late) {
      if (communicator.rank() == late) usleep(1000);
      ++arrivals_;
      check_ran(algorithm, run_trial(communicator, {}));
      REQUIRE(arrivals_ >= ++barriers_ * communicator.size());
    }
  }

  runtime::Runtime& runtime_;
  std::atomic<int>& arrivals_;
  std::uint64_t contexts_ = 0;
  int calls_ = 0;
  int barriers_ = 0;
};

void try_catalogue(runtime::Runtime& runtime, Matrix& matrix) {
  const bool on_one_node = runtime.placement().node_count() == 1;
  for (const OpTraits& op : all_ops) {
    // The runtime cannot tell these from the ones whose rules they take.
    if (op.op == Op::alltoallw || (is_among_neighbors(op.op) && op.rules_from != op.op)) continue;
    for (const Algorithm& algorithm : runtime.selector().catalogue().of(op.op)) {
      if (algorithm.kind == Algorithm::Kind::mpi) continue;
      if (algorithm.name.starts_with("shm") && !on_one_node) continue;
      for (const std::string& rule : rules_for(algorithm)) matrix.try_rule(algorithm, rule);
    }
  }
}

void try_all_algorithms(const Environment& environment) {
  for (int ranks = 1; ranks <= 17; ++ranks) {
    const Mapping shared(sizeof(std::atomic<int>));
    on_runtimes(ranks, environment, [&](runtime::Runtime& runtime, runtime::Dispatcher&) {
      Matrix matrix(runtime, *reinterpret_cast<std::atomic<int>*>(shared.data()));
      try_catalogue(runtime, matrix);
    });
  }
}

}  // namespace

TEST_SUITE("algorithms") {
  TEST_CASE("shared memory") { try_all_algorithms(shared_memory); }
  TEST_CASE("libfabric") { try_all_algorithms(network); }
  TEST_CASE("mixed") { try_all_algorithms(mixed); }
}

}  // namespace copse::test
