#include "profile/ledger.hpp"

#include "profile/report.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

using namespace profile;
using namespace std::chrono_literals;

const Label fast{.op = Op::allreduce, .algorithm = "shm"};
const Label declined{Op::bcast, "binomial", "shm", "the communicator is new"};

Report report_of(int rank, Clock::duration time) {
  Profile profile(rank, 2);
  Ledger world(profile, "world");
  world.record(fast, nullptr, 8, 2, time);
  world.record(fast, nullptr, 15, 2, time);
  world.record(fast, nullptr, 16, 2, time);
  Ledger(profile, "freed").record(declined, nullptr, 100, 2, 5ms);
  return profile.report();
}

}  // namespace

TEST_CASE("size classes are powers of 4") {
  for (const auto& [bytes, least] : {std::pair(0, 0), {1, 1}, {3, 1}, {4, 4}, {4095, 1024}})
    CHECK(size_class(bytes) == least);
}

TEST_CASE("blocks sum over ranks, and keep communicators that were freed") {
  Report report = report_of(0, 1ms);
  merge(report, report_of(1, 3ms));
  const Block& sums = report.blocks.at({"allreduce", "shm", "", "world", 4});
  CHECK(sums.calls == 4);
  CHECK(sums.bytes == 46);
  CHECK(sums.min_seconds == doctest::Approx(0.002));
  CHECK(sums.mean_seconds() == doctest::Approx(0.004));
  CHECK(sums.max_seconds == doctest::Approx(0.006));
  CHECK(report.operations.at({"allreduce", "shm"}).calls == 6);
  CHECK(report.blocks.at({"bcast", "binomial", "not shm: the communicator is new", "freed", 64})
            .calls == 2);
}

TEST_CASE("very many freed communicators are counted together") {
  Profile profile;
  for (int i = 0; i < 1000; ++i)
    Ledger(profile, fmt::format("#{}", i)).record(fast, nullptr, 8, 2, 1ms);
  const Report report = profile.report();
  CHECK(report.blocks.size() == Profile::most_freed_communicators + 1);
  CHECK(total(report.blocks).calls == 1000);
}

TEST_CASE("communicators that are joined after the ranks' merging have a mean, but no spread") {
  Report report{.ranks = 2};
  for (int i = 0; i < 300; ++i) {
    report.blocks[{.op = "scan", .communicator = std::to_string(i)}] = {
        .calls = 2, .seconds = 4, .ranks = 2, .min_seconds = 1, .max_seconds = 3};
  }
  finish(report);
  const Block& others = report.blocks.at({.op = "scan", .communicator = other_communicators});
  CHECK(others.mean_seconds() == 2 * (300 - 256));
  CHECK_FALSE(others.has_spread());
}

}  // namespace copse::test
