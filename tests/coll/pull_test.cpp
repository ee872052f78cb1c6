#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "coll/staged_node.hpp"
#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace {

enum class Kernel : std::uint8_t { willing, refusing, misled };
Kernel kernel = Kernel::willing;
std::size_t bytes_read = 0;
bool has_system_refused = false;

}  // namespace

// Stands in for the C library's. Misled, it reads this process, as in another PID namespace.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t process, const iovec* local, unsigned long local_count,
                         const iovec* remote, unsigned long remote_count,
                         unsigned long flags) noexcept {
  if (kernel == Kernel::refusing) {
    errno = EPERM;
    return -1;
  }
  const ssize_t bytes = syscall(SYS_process_vm_readv, kernel == Kernel::misled ? getpid() : process,
                                local, local_count, remote, remote_count, flags);
  if (bytes > 0) bytes_read += bytes;
  has_system_refused |= bytes < 0 && (errno == EPERM || errno == ENOSYS);
  return bytes;
}

namespace copse::test {

TEST_CASE("pulled blocks are right whichever ranks may read the others' memory, and whenever") {
  const auto run_calls = [](runtime::Runtime&, runtime::Dispatcher& world) {
    for (const Op op : {Op::scatter, Op::alltoall}) {
      bytes_read = 0;
      for (int call = 0; call < 60; ++call) {
        const std::uint64_t own = call < 6 ? 0 : mix(call, world.rank());
        kernel = own % 4 < 3 ? Kernel::willing : static_cast<Kernel>(1 + call % 2);
        run_trial(world, {.op = op,
                          .root = op == Op::scatter ? call % world.size() : 0,
                          .bytes = 200'003,
                          .in_place = call % 4 == 1,
                          .has_gaps = own % 11 == 1,
                          .seed = call,
                          .is_shared = own % 5 == 1});
        run_trial(world, {.op = Op::bcast, .root = call % 5, .bytes = 100, .seed = call});
      }
      CHECK((bytes_read >= 5 * 200'003 || has_system_refused));
    }
  };
  on_runtimes(6, {{"COPSE_SCATTER", "shm_pull"}, {"COPSE_ALLTOALL", "shm_pull"}}, run_calls);
}

TEST_CASE("an alltoall in place pulls blocks of several slices") {
  on_runtimes(
      3, {{"COPSE_ALLTOALL", "shm_pull"}}, [](runtime::Runtime&, runtime::Dispatcher& world) {
        for (int call = 0; call < 3; ++call) {
          kernel = world.rank() == call - 1 ? Kernel::refusing : Kernel::willing;
          run_trial(world,
                    {.op = Op::alltoall, .bytes = 2 * mib + 5, .in_place = true, .seed = call});
        }
      });
}

TEST_CASE("long messages are right whether their receivers pull them, refuse or are misled") {
  const auto run_calls = [](runtime::Runtime&, runtime::Dispatcher& world) {
    for (const Op op : {Op::alltoallv, Op::gatherv, Op::neighbor_alltoallv}) {
      bytes_read = 0;
      for (int call = 0; call < 24; ++call) {
        const std::uint64_t own = call < 6 ? 0 : mix(call, world.rank());
        kernel = own % 4 < 3 ? Kernel::willing : static_cast<Kernel>(1 + call % 2);
        run_trial(world, {.op = op,
                          .root = op == Op::gatherv ? call % world.size() : 0,
                          .bytes = call % 8 == 7 ? 3 * mib : 100'003,
                          .has_gaps = own % 7 == 1,
                          .seed = call,
                          .is_shared = own % 5 == 1});
      }
      CHECK((bytes_read >= 50'000 || has_system_refused));
    }
  };
  on_runtimes(3, {{"COPSE_SINGLE_COPY", "1"}}, run_calls);
}

TEST_CASE("shared arrays are read without the kernel") {
  on_runtimes(2, {{"COPSE_SINGLE_COPY", "1"}}, [](runtime::Runtime&, runtime::Dispatcher& world) {
    bytes_read = 0;
    for (const Op op : {Op::scatter, Op::alltoall, Op::neighbor_alltoall})
      run_trial(world, {.op = op, .bytes = mib, .is_shared = true});
    CHECK(bytes_read == 0);
  });
}

TEST_CASE("the setting says whether long blocks are pulled") {
  for (const bool is_on : {true, false}) {
    const auto run_calls = [&](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      CHECK(runtime.router()->kernel_copy_pays() == is_on);
      for (const Op op : {Op::scatter, Op::alltoall}) {
        CHECK(run_trial(world, {.op = op, .bytes = 4 * kib}) == "shm_flat");
        CHECK(run_trial(world, {.op = op, .bytes = mib}) == (is_on ? "shm_pull" : "shm_flat"));
      }
      run_trial(world, {.op = Op::neighbor_alltoall, .bytes = mib});
      CHECK((bytes_read > 0 || has_system_refused) == is_on);
    };
    on_runtimes(2, {{"COPSE_SINGLE_COPY", is_on ? "1" : "0"}}, run_calls);
  }
}

TEST_CASE("where single copies are off, not even a rule makes a rank read another") {
  on_runtimes(2, {{"COPSE_SINGLE_COPY", "0"}, {"COPSE_ALLTOALL", "shm_pull"}},
              [](runtime::Runtime&, runtime::Dispatcher& world) {
                CHECK(run_trial(world, {.op = Op::alltoall, .bytes = mib}) == "shm_pull");
                CHECK((bytes_read == 0 && !has_system_refused));
              });
}

TEST_CASE("no rank has arrays in the arena if one could not map them") {
  on_ranks(2, [](const p2p::Bootstrap& bootstrap) {
    const rlimit limit{std::size_t{1} << 50, RLIM_INFINITY};
    if (bootstrap.rank == 1) REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    runtime::Runtime runtime(bootstrap, Settings::load({}));
    CHECK(node::SharedHeap::instance().allocate_in_arena(mib) == nullptr);
    runtime.finish();
  });
}

TEST_CASE("a job whose ranks cannot read each other finds that out as it starts") {
  for (const Kernel way : {Kernel::refusing, Kernel::misled}) {
    kernel = way;
    on_runtimes(3, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher&) {
      CHECK_FALSE(runtime.router()->kernel_copy_pays());
    });
  }
  kernel = Kernel::willing;
}

// Copied, the whole vector would fit in the root's ring buffer.
TEST_CASE("a root that lends its array stays in the call until all have read it") {
  const Program program{{Op::bcast, 0, 200'000}};
  StagedNode node{std::vector<Locality>(3)};
  node.share_buffers(1);
  node.advance(0, program);
  CHECK(node.advance(1, program) == Progress::done);
  CHECK(node.advance(0, program) == Progress::none);
  CHECK(node.advance(2, program) == Progress::done);
  CHECK(node.advance(0, program) == Progress::done);
  CHECK(node.wrong_results() == 0);
}

TEST_CASE("a call does not end on data from a rank that has failed and taken its array back") {
  for (const auto& [op, lender, reader] : {std::tuple(Op::bcast, 0, 1), {Op::reduce, 1, 0}}) {
    const Program program{{op, 0, 200'000}};
    StagedNode node{std::vector<Locality>(2)};
    node.share_buffers(1);
    node.advance(lender, program);
    node.give_up(lender);
    for (int turn = 0; turn < 10; ++turn) CHECK(node.advance(reader, program) != Progress::done);
  }
}

TEST_CASE("a rank that expects a shorter block than the root's is told so, and does not hang") {
  StagedNode node{std::vector<Locality>(6)};
  node.advance(0, Program{{Op::scatter, 0, 200'000, "shm_pull"}});
  CHECK(error_of([&] { node.advance(3, Program{{Op::scatter, 0, 10'000}}); }) ==
        Has{"ranks disagree"});
}

}  // namespace copse::test
