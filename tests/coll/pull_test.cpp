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
                          .seed = call});
        run_trial(world, {.op = Op::bcast, .root = call % 5, .bytes = 100, .seed = call});
      }
      CHECK((bytes_read >= 5 * 200'003 || has_system_refused));
    }
  };
  on_runtimes(6, {{"COPSE_SCATTER", "shm_pull"}, {"COPSE_ALLTOALL", "shm_pull"}}, run_calls);
}

TEST_CASE("a rank that expects a shorter block than the root's is told so, and does not hang") {
  StagedNode node{std::vector<Locality>(6)};
  node.advance(0, Program{{Op::scatter, 0, 200'000, "shm_pull"}});
  CHECK(error_of([&] { node.advance(3, Program{{Op::scatter, 0, 10'000}}); }) ==
        Has{"ranks disagree"});
}

}  // namespace copse::test
