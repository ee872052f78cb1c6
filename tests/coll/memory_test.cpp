#include <sched.h>

#include "base/posix.hpp"
#include "base/text.hpp"
#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// A long vector that takes little memory: the same pages, mapped again and again.
class Mirrors {
 public:
  static constexpr std::size_t bytes = 256 * mib;

  Mirrors() {
    const Descriptor file(memfd_create("mirror", 0));
    REQUIRE(ftruncate(file.number(), mib) == 0);
    for (std::size_t at = 0; at < bytes; at += mib) {
      REQUIRE(mmap(whole_.data() + at, mib, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                   file.number(), 0) != MAP_FAILED);
    }
  }

  datav::View view() const { return {whole_.data(), bytes}; }

 private:
  Mapping whole_{bytes};
};

// The most private memory that this process has had, which is all that scratch can be.
class Peak {
 public:
  void look() { kib_ = std::max(kib_, status_kib("RssAnon")); }
  long growth_kib() const { return kib_ - first_kib_; }

 private:
  long first_kib_ = status_kib("RssAnon");
  long kib_ = first_kib_;
};

}  // namespace

TEST_CASE("after many calls at once, only the last ones' memory is kept") {
  coll::WorkspacePool pool;
  const auto take_six = [&] {
    std::array<coll::WorkspacePool::Lease, 6> leases;
    std::ranges::generate(leases, [&] { return pool.take(); });
    return leases;
  };
  for (std::size_t mebibytes = 1; auto& lease : take_six()) {
    lease->scratch.reserve(mebibytes++ * mib);
    lease.reset();
  }
  std::vector<std::size_t> kept;
  for (const auto& lease : take_six()) kept.push_back(lease->scratch.capacity_bytes() / mib);
  CHECK(kept == std::vector<std::size_t>{6, 5, 4, 0, 0, 0});
}

// bench/wire measures 1 GiB. A quarter of that is already eight times the limit.
TEST_CASE("no algorithm takes 32 MiB of scratch memory for a long vector") {
  const auto sum = datav::builtin_reduction(Operator::sum, Scalar::uint64);
  on_runtimes(5, mixed, [&](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    const Mirrors input;
    const Mirrors output;
    // A provider makes its own pools at its first message: 34 MiB for ofi_rxm. This takes no
    // scratch.
    run_trial(world, {.op = Op::alltoall, .bytes = 64 * kib});
    Peak peak;
    std::uint64_t context = 0;
    for (const Op op : {Op::bcast, Op::reduce, Op::allreduce}) {
      for (const Algorithm& algorithm : runtime.selector().catalogue().of(op)) {
        if (algorithm.build == nullptr) continue;
        const coll::Selector selector(
            Settings::load({{"COPSE_" + upper_case(name(op)), std::string(algorithm.name)}}));
        runtime::Dispatcher communicator(
            runtime, runtime.make_group(world.group()->members(), &selector), ++context);
        runtime::Request request;
        communicator.start({op, false, 0, Mirrors::bytes, input.view(), output.view(), &sum},
                           request);
        for (int turn = 0; !runtime.progress().test(request); ++turn) {
          if (turn % 16 == 0) peak.look();
          sched_yield();
        }
        INFO(name(op), " by ", algorithm.name);
        CHECK_FALSE(request.error().has_value());
        CHECK(peak.growth_kib() < 32 * 1024);
      }
    }
  });
}

}  // namespace copse::test
