#include <fcntl.h>
#include <sys/resource.h>

#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// This process can then open only so many more files.
void leave_descriptors(int count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (limit.rlim_cur = 0; count > 0; ++limit.rlim_cur) {
    if (fcntl(static_cast<int>(limit.rlim_cur), F_GETFD) < 0) --count;
  }
  REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

}  // namespace

TEST_CASE("wherever one rank runs out of descriptors, all ranks connect or none does") {
  for (Environment environment : {shared_memory, mixed}) {
    environment["COPSE_CONNECT_SECONDS"] = "1";
    const std::size_t most = environment.size() == 1 ? 12 : 30;
    const Mapping connected(most + 1);
    for (std::size_t count = 0; count <= most; ++count) {
      INFO(count, " descriptors");
      on_ranks(4, [&, settings = with_provider(environment)](const p2p::Bootstrap& bootstrap) {
        if (bootstrap.rank == 0) leave_descriptors(static_cast<int>(count));
        runtime::Runtime runtime(bootstrap, Settings::load(settings), runtime::HostOptions());
        const bool has_failed = runtime.connection_failure().has_value();
        const std::vector<int> failures = bootstrap.allgather(has_failed ? 1 : 0);
        REQUIRE(std::ranges::count(failures, failures.front()) == 4);
        if (has_failed) return;
        runtime::Dispatcher world(runtime);
        run_trial(world, {.op = Op::alltoall, .bytes = 20'000});
        runtime.finish();
        connected.data()[count] = std::byte{1};
      });
    }
    CHECK(connected.data()[0] == std::byte{0});
    CHECK(connected.data()[most] == std::byte{1});
  }
}

}  // namespace copse::test
