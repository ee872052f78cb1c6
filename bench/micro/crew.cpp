#include "crew.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>

namespace copse::bench {

void Crew::add(const std::string& name, std::size_t bytes, std::function<Sample()> prepare) {
  const auto lead = [this, bytes, number = benchmarks_.size()](benchmark::State& state) {
    share({number, state.max_iterations});
    const Sample sample = benchmarks_[number]();
    sample();
    while (state.KeepRunning()) state.SetIterationTime(sample());
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(bytes));
  };
  benchmarks_.push_back(std::move(prepare));
  // Google Benchmark would count only the timed part of an iteration, and go on for minutes.
  const std::size_t iterations = std::clamp<std::size_t>(256 * mib / (bytes + 1), 16, 2000);
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it
  benchmark::RegisterBenchmark(fmt::format("{}/{}", name, bytes).c_str(), lead)
      ->UseManualTime()
      ->Iterations(static_cast<std::int64_t>(iterations));
}

void Crew::run() {
  if (world_.rank() == 0) {
    benchmark::RunSpecifiedBenchmarks();
    share({});
    return;
  }
  for (Order order = share({}); order.iterations > 0; order = share({})) {
    const Sample sample = benchmarks_[order.benchmark]();
    for (std::int64_t i = 0; i <= order.iterations; ++i) sample();
  }
}

Crew::Order Crew::share(Order order) {
  world_.run({.op = Op::bcast, .bytes = sizeof order, .output = {&order, sizeof order}});
  return order;
}

}  // namespace copse::bench
