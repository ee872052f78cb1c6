#include "observe/lateness.hpp"

#include "observe/observed_job.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

// Compares made-up durations, all of which are counted under one entry of a ledger.
class LatenessTrial {
 public:
  LatenessTrial(const observe::Job& job, const GroupPointer& world)
      : side_(job), lateness_(side_, world, 1, ledger_) {}

  void add(std::uint64_t nanoseconds, bool is_counted = true) {
    lateness_.add(is_counted ? &entry_ : nullptr, std::chrono::nanoseconds(nanoseconds));
  }

  const profile::Entry& finish() {
    lateness_.finish();
    side_.wait_until([&] { return side_.are_finished(); });
    return entry_;
  }

 private:
  profile::Profile profile_;
  std::shared_ptr<profile::Ledger> ledger_ = std::make_shared<profile::Ledger>(profile_, "world");
  profile::Entry& entry_ = ledger_->entry({Op::allreduce}, nullptr, 8);
  observe::SideCollectives side_;
  observe::Lateness lateness_;
};

std::uint64_t made_up_nanoseconds(std::uint64_t call, int rank) {
  return 1000 + mix(mix(1, call), rank) % 500;
}

}  // namespace

TEST_CASE("the rank with the shortest call came last, and the others' excess is waiting") {
  on_observed_jobs(3, [](const observe::Job& job, const GroupPointer& world) {
    constexpr std::uint64_t calls = 3000;  // the batches reach their longest, and the last is short
    LatenessTrial trial(job, world);
    std::uint64_t spent = 0;
    std::uint64_t waited = 0;
    std::uint64_t times_last = 0;
    std::uint64_t caused = 0;
    for (std::uint64_t call = 0; call < calls; ++call) {
      const std::array all{made_up_nanoseconds(call, 0), made_up_nanoseconds(call, 1),
                           made_up_nanoseconds(call, 2)};
      const std::uint64_t own = all.at(job.rank());
      trial.add(own);
      spent += own;
      waited += own - std::ranges::min(all);
      if (std::ranges::min_element(all) - all.begin() != job.rank()) continue;
      ++times_last;
      for (const std::uint64_t other : all) caused += other - own;
    }
    const profile::Entry& entry = trial.finish();
    CHECK(entry.compared_calls.value() == calls);
    CHECK(entry.compared_nanoseconds.value() == spent);
    CHECK(entry.wait_nanoseconds.value() == waited);
    CHECK(entry.last_calls.value() == times_last);
    CHECK(entry.delay_nanoseconds.value() == caused);
  });
}

TEST_CASE("of ranks whose calls are equally short, only the lowest counts as the last") {
  on_observed_jobs(3, [](const observe::Job& job, const GroupPointer& world) {
    LatenessTrial trial(job, world);
    trial.add(job.rank() == 0 ? 900 : 100);
    const profile::Entry& entry = trial.finish();
    CHECK(entry.last_calls.value() == (job.rank() == 1 ? 1U : 0U));
    CHECK(entry.delay_nanoseconds.value() == (job.rank() == 1 ? 900U - 100U : 0U));
  });
}

TEST_CASE("a call that one rank leaves out of the comparison is left out on all") {
  on_observed_jobs(3, [](const observe::Job& job, const GroupPointer& world) {
    LatenessTrial trial(job, world);
    trial.add(100);
    trial.add(2000, job.rank() != 2);
    trial.add(30'000);
    const profile::Entry& entry = trial.finish();
    CHECK(entry.compared_calls.value() == 2);
    CHECK(entry.compared_nanoseconds.value() == 100 + 30'000);
  });
}

TEST_CASE("a call shows lateness only if its result needs something from every rank") {
  CHECK(observe::depends_on_all_ranks({.op = Op::barrier}, 3));
  CHECK(observe::depends_on_all_ranks({.op = Op::allreduce, .bytes = 8}, 3));
  CHECK_FALSE(observe::depends_on_all_ranks({.op = Op::allreduce, .bytes = 0}, 3));
  for (const Op op : {Op::bcast, Op::gather, Op::scan, Op::neighbor_alltoall})
    CHECK_FALSE(observe::depends_on_all_ranks({.op = op, .bytes = 8}, 3));

  const auto with_blocks_at = [](const std::vector<std::size_t>& starts) {
    return observe::depends_on_all_ranks(
        {.op = Op::alltoallv, .bytes = 8, .output_starts = starts.data()}, 3);
  };
  CHECK(with_blocks_at({0, 8, 16, 24}));
  CHECK_FALSE(with_blocks_at({0, 8, 24, 24}));
}

}  // namespace copse::test
