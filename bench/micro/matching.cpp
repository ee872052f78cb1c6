// Posting and matching one receive, while so many others are pending.
#include <benchmark/benchmark.h>

#include "p2p/match_table.hpp"

namespace copse::bench {
namespace {

void match(benchmark::State& state) {
  std::pmr::unsynchronized_pool_resource memory;
  p2p::MatchTable<int> table(&memory);
  const auto key = [](std::uint32_t tag) { return p2p::MatchKey{1, p2p::Tag::user(0, tag)}; };
  const auto pending = static_cast<std::uint32_t>(state.range());
  for (std::uint32_t tag = 0; tag < pending; ++tag) table.push(key(tag), 0);
  for (std::uint32_t oldest = 0; state.KeepRunning(); ++oldest) {
    table.push(key(oldest + pending), 0);
    benchmark::DoNotOptimize(table.pop(key(oldest)));
  }
}

BENCHMARK(match)->Arg(0)->Arg(10)->Arg(1000)->Arg(100'000);

}  // namespace
}  // namespace copse::bench
