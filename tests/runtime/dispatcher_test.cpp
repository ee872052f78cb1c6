#include <array>

#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {

TEST_CASE("ranks that disagree about a length get an error, not wrong data") {
  for (const char* rule : {"shm", "recursive_doubling"}) {
    on_runtimes(2, {{"COPSE_ALLREDUCE", rule}}, [](runtime::Runtime&, runtime::Dispatcher& world) {
      const Trial::Shape shape{.op = Op::allreduce, .bytes = 8U + 8 * world.rank()};
      CHECK(error_of([&] { run_trial(world, shape); }) == Has{"ranks disagree about a collective"});
      CHECK(error_of([&] { run_trial(world, {}); }) == Has{"ranks disagree about a collective"});
    });
  }
}

TEST_CASE("ranks that choose different algorithms in shared memory get an error, not a hang") {
  const Environment rules{{"COPSE_BCAST", "shm_flat:0-8,shm_tree"}};
  on_runtimes(3, rules, [](runtime::Runtime&, runtime::Dispatcher& world) {
    const Trial trial(world, {.op = Op::bcast, .bytes = world.rank() == 2 ? 100U : 8U});
    CHECK(error_of([&] {
            world.run(trial.collective());
            world.run({});
          }) == Has{"ranks disagree about a collective"});
  });
}

TEST_CASE("a gather with much spare room takes short blocks of different lengths") {
  on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    runtime::Dispatcher lenient(runtime, world.group(), 1, true);
    constexpr std::size_t room = 256 * kib;
    const Bytes own(world.rank() == 0 ? room : 100UL * world.rank(),
                    static_cast<std::byte>(1 + world.rank()));
    Bytes all(world.rank() == 0 ? 3 * room : 0);
    lenient.run({.op = Op::gather,
                 .bytes = own.size(),
                 .input = {own.data(), own.size()},
                 .output = {all.data(), all.size()}});
    if (world.rank() != 0) return;
    CHECK(std::ranges::count(all, std::byte{1}) == room);
    CHECK(std::count(&all[room], &all[room + 100], std::byte{2}) == 100);
    CHECK(std::count(&all[2 * room], &all[2 * room + 200], std::byte{3}) == 200);
    CHECK(std::ranges::count(all, std::byte{0}) == 2 * room - 300);
  });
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
