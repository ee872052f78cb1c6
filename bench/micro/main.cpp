// Times copse's parts and the machine's limits in one run, on two cores and without an MPI.
#include <benchmark/benchmark.h>
#include <sched.h>

#include "base/log.hpp"
#include "base/posix.hpp"
#include "crew.hpp"
#include "launch/local_job.hpp"

namespace copse::bench {
namespace {

void keep_to_own_core(int rank) {
  const CoreSet allowed = allowed_cores();
  for (std::size_t core = 0; core < allowed.size(); ++core) {
    if (!allowed[core] || rank-- > 0) continue;
    cpu_set_t only{};
    CPU_SET(core, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0) fail_with_errno("cannot bind to a core");
    return;
  }
  fail(Fault::resource, "the benchmarks need two cores; choose them with taskset");
}

void run_on_two_cores() {
  const Mapping shared(race_bytes.back());
  const auto rank_main = [&](const p2p::Bootstrap& bootstrap) {
    keep_to_own_core(bootstrap.rank);
    runtime::Runtime runtime(bootstrap, Settings::load(copse_environment()));
    // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns its benchmarks
    if (const auto& failure = runtime.connection_failure()) throw Error(*failure);
    Crew crew(runtime);
    add_limits(crew, {shared.data(), race_bytes.back()});
    add_collectives(crew);
    // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
    crew.run();
    runtime.finish();
    return 0;
  };
  launch::run_local_job(2, rank_main, std::chrono::hours(1));
}

}  // namespace
}  // namespace copse::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  copse::bench::run_on_two_cores();
  return 0;
} catch (...) {
  copse::notice(copse::Error::current().what());
  return 1;
}
