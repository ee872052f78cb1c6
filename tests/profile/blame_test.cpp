#include "profile/blame.hpp"

#include "support/checks.hpp"

namespace copse::test {
namespace {

using namespace profile;

// Of 4 ranks that run for 10 s, and spend 5 s in collectives, but for rank 2.
std::optional<int> blamed(double delay, std::uint64_t times, double all_waiting,
                          double own_seconds = 5, double queued_share = 0) {
  Report report{.ranks = 4};
  for (int rank = 0; rank < 4; ++rank) {
    report.by_rank.push_back(
        {rank, "", 10, {{"scan", {rank == 2 ? own_seconds : 5}}}, queued_share});
  }
  report.sites[{}] = {.calls = 4000,
                      .participants = 16'000,
                      .compared_calls = 4000,
                      .wait_seconds = all_waiting,
                      .last_rank = 2,
                      .last_delay_seconds = delay,
                      .last_calls = times,
                      .ranks = 4};
  blame(report);
  return report.sites[{}].late_rank;
}

}  // namespace

TEST_CASE("a rank is blamed only for a delay that matters and stands out") {
  CHECK(blamed(3, 900, 3.5) == 2);      // a habit
  CHECK(blamed(9, 1, 9.5) == 2);        // once, but for a third of the run
  CHECK_FALSE(blamed(1, 1, 1.1));       // a hiccup
  CHECK_FALSE(blamed(3, 300, 10));      // all take turns
  CHECK_FALSE(blamed(0.1, 1000, 0.1));  // always, but by next to nothing
}

TEST_CASE("a rank that lacks a core is blamed only if it also has more to do") {
  CHECK_FALSE(blamed(9, 900, 9.5, 5, 0.3));
  CHECK(blamed(9, 900, 9.5, 1, 0.3) == 2);
}

}  // namespace copse::test
