// How much shared memory communicators take.
#include <sys/stat.h>

#include <deque>

#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// All that this process has made and backed with memory.
std::size_t shared_bytes() {
  std::size_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    struct stat facts{};
    if (read_symlink(entry, closed).string() == Has{"memfd:copse-"} &&
        stat(entry.path().c_str(), &facts) == 0) {
      bytes += facts.st_blocks * 512;
    }
  }
  return bytes;
}

}  // namespace

TEST_CASE("a rank's shared memory is the same among 3 ranks and among 128") {
  const Mapping shared(sizeof(std::size_t));
  std::size_t& among_three = *reinterpret_cast<std::size_t*>(shared.data());
  for (const int ranks : {3, 128}) {
    on_runtimes(ranks, shared_memory, [&](runtime::Runtime&, runtime::Dispatcher& world) {
      for (const Op op : {Op::barrier, Op::bcast, Op::allreduce, Op::alltoall})
        CHECK(run_trial(world, {.op = op, .bytes = op == Op::barrier ? 0U : 200U})
                  .starts_with("shm_"));
      if (ranks == 3 && world.rank() == 0) among_three = shared_bytes();
      if (ranks > 3) CHECK(shared_bytes() == among_three);
    });
  }
  CHECK(among_three > 0);
}

TEST_CASE("each of a thousand communicators has shared memory from its first call, for 12 KiB") {
  on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    std::deque<runtime::Dispatcher> communicators;
    for (int context = 1; context <= 1000; ++context) {
      runtime::Dispatcher& fresh = communicators.emplace_back(runtime, world.group(), context);
      const Op op = std::array{Op::bcast, Op::allreduce, Op::gather}[context % 3];
      REQUIRE(run_trial(fresh, {.op = op, .bytes = 8UL << (context % 16)}).starts_with("shm_"));
      run_trial(world, {});
    }
    CHECK(shared_bytes() <= 12 * kib * 1000 + 8 * mib);
    for (runtime::Dispatcher& old : communicators)
      run_trial(old, {.op = Op::alltoall, .bytes = 100});
  });
}

TEST_CASE("the memory of freed communicators is used again, even if their ranks leave far apart") {
  on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    std::size_t after_first_lap = 0;
    for (int context = 1; context <= 2000; ++context) {
      if (world.rank() == 1 && context % 20 == 1) usleep(2000);
      runtime::Dispatcher brief(runtime, world.group(), context);
      run_trial(brief, {.op = Op::bcast, .bytes = 3000, .seed = context});
      if (context % 20 == 0) run_trial(world, {});
      if (context == 20) after_first_lap = shared_bytes();
    }
    // The root may be twenty communicators ahead, each with a segment and a ring buffer.
    CHECK(shared_bytes() <= after_first_lap + 268 * kib * 25);
  });
}

}  // namespace copse::test
