#include "launch/local_job.hpp"

#include <csignal>

#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

std::string outcome_if_rank_1(int (*behave)(), std::chrono::seconds limit) {
  return error_of([&] {
    launch::run_local_job(
        3, [&](const p2p::Bootstrap& job) { return job.rank == 1 ? behave() : pause(); }, limit);
  });
}

}  // namespace

TEST_CASE("a local job ends when one rank fails, dies or overstays") {
  using namespace std::chrono_literals;
  CHECK(outcome_if_rank_1([] { return 3; }, 60s) == "rank 1 returned 3");
  CHECK(outcome_if_rank_1([] { return raise(SIGKILL); }, 60s) == "rank 1 died of signal 9");
  CHECK(outcome_if_rank_1([] { return 0; }, 1s) == "rank 0 still ran after 1 s");
}

TEST_CASE("a step that fails on some ranks fails alike on all") {
  on_ranks(4, [](const p2p::Bootstrap& job) {
    CHECK(job.allgather(10 * job.rank) == std::vector{0, 10, 20, 30});
    const auto step = [&] {
      if (job.rank >= 2) fail(Fault::resource, "no luck for {}", job.rank);
    };
    CHECK(error_of([&] { job.together(step); }) == "rank 2: no luck for 2");
  });
}

}  // namespace copse::test
