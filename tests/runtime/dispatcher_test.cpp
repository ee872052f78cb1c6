#include <array>
#include <deque>

#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

constexpr Trial::Shape short_call{.op = Op::allreduce, .bytes = 8};
constexpr Trial::Shape long_call{.op = Op::allreduce, .bytes = 128 * kib};

}  // namespace

TEST_CASE("a communicator gets shared memory once it has shown that it is used") {
  on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    CHECK(run_trial(world, short_call) == "shm");
    runtime::Dispatcher busy(runtime, world.group(), 1);
    for (int i = 0; i < 8; ++i) CHECK(run_trial(busy, short_call) != "shm");
    CHECK(run_trial(busy, short_call) == "shm");
    runtime::Dispatcher heavy(runtime, world.group(), 2);
    CHECK(run_trial(heavy, long_call) == "shm");
  });
}

TEST_CASE(
    "when one rank runs out of shared memory all use messages, and freed memory is used again") {
  on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    std::deque<runtime::Dispatcher> hoard;
    for (int i = 1; world.rank() < 2 && i < coll::shm::SegmentPool::segment_count; ++i) {
      const auto pair = runtime.make_group({0, 1});
      CHECK(run_trial(hoard.emplace_back(runtime, pair, i), long_call) == "shm");
    }
    runtime::Dispatcher unlucky(runtime, world.group(), 100);
    CHECK(run_trial(unlucky, long_call) != "shm");
    hoard.clear();
    for (int i = 0; i < 1100; ++i) run_trial(unlucky, short_call);
    CHECK(run_trial(unlucky, long_call) == "shm");
  });
}

TEST_CASE("ranks that disagree about a length get an error, not wrong data") {
  for (const char* rule : {"shm", "recursive_doubling"}) {
    on_runtimes(2, {{"COPSE_ALLREDUCE", rule}}, [](runtime::Runtime&, runtime::Dispatcher& world) {
      const Trial::Shape shape{.op = Op::allreduce, .bytes = 8U + 8 * world.rank()};
      CHECK(error_of([&] { run_trial(world, shape); }) == Has{"ranks disagree about a collective"});
      CHECK(error_of([&] { run_trial(world, {}); }) == Has{"ranks disagree about a collective"});
    });
  }
}

TEST_CASE("a block that is not as long as its receiver expects is an error too") {
  for (const char* rule : {"shm", "pairwise"}) {
    on_runtimes(2, {{"COPSE_ALLTOALLV", rule}}, [](runtime::Runtime&, runtime::Dispatcher& world) {
      const std::array<std::size_t, 3> sent{0, 8, 16};
      const std::array<std::size_t, 3> expected{0, world.rank() == 0 ? 8U : 12U, 20};
      std::array<std::byte, 40> memory{};
      const coll::Collective call{.op = Op::alltoallv,
                                  .bytes = 8,
                                  .input = {memory.data(), 16},
                                  .output = {&memory[20], 20},
                                  .input_starts = sent.data(),
                                  .output_starts = expected.data()};
      CHECK(error_of([&] { world.run(call); }) == Has{"ranks disagree about a collective"});
    });
  }
}

TEST_CASE("ranks must have the same rules, but may spell them differently") {
  on_ranks(3, [](const p2p::Bootstrap& job) {
    const auto start = [&](const char* usual, const char* last) {
      return error_of([&] {
        runtime::Runtime(job, Settings::try_load({{"COPSE_BCAST", job.rank == 2 ? last : usual}}));
      });
    };
    CHECK(start("two_tree:64k-", "Two-Tree:65536-") == "(no error)");
    CHECK(start("two_tree", "binomial") == Has{"COPSE_BCAST differs between rank 0 and rank 2"});
    CHECK(start("two_tree", "nonsense") == Has{"rank 2: COPSE_BCAST=nonsense"});
  });
}

TEST_CASE("if the ranks cannot be connected, all leave their calls to the MPI") {
  const Environment environment = with_provider(network);
  on_ranks(3, [&](const p2p::Bootstrap& job) {
    Environment own = environment;
    if (job.rank == 1) own["COPSE_OFI_INTERFACE"] = "absent0";
    runtime::Runtime runtime(job, Settings::load(own), runtime::HostOptions());
    CHECK(runtime.connection_failure().has_value());
    CHECK(runtime::Dispatcher(runtime).run({}).label().reason ==
          "copse could not connect the ranks");
  });
}

}  // namespace copse::test
