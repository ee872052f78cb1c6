// Posting and matching one receive, while so many others are pending with so many distinct masks.
#include <benchmark/benchmark.h>

#include <random>

#include "base/free_lists.hpp"
#include "p2p/wildcards.hpp"

namespace copse::bench {
namespace {

// Masks differ in bits that no tag has. Every other one is for any source.
p2p::MatchSpec spec_for(std::uint32_t tag, std::uint32_t masks) {
  const std::uint32_t kind = tag % masks;
  return {.source = kind % 2 == 0 ? 1 : p2p::any_peer, .tag = tag, .mask = ~(kind << 28)};
}

void match(benchmark::State& state, auto next_tag) {
  const auto pending = static_cast<std::uint32_t>(state.range(0));
  const auto masks = static_cast<std::uint32_t>(state.range(1));
  FreeLists memory;
  p2p::WaitingReceives<std::uint32_t> receives(&memory);
  for (std::uint32_t tag = 0; tag < pending; ++tag) receives.push(spec_for(tag, masks), tag);
  const auto match_one = [&] {
    const std::uint32_t tag = next_tag() % pending;
    if (receives.pop({.source = 1, .tag = tag}) != tag) state.SkipWithError("a wrong match");
    receives.push(spec_for(tag, masks), tag);
  };
  // Until the receives that messages pass by have been indexed, which happens once to each.
  for (std::uint32_t i = 0; i < pending; ++i) match_one();
  while (state.KeepRunning()) match_one();
}

void match_oldest(benchmark::State& state) {
  match(state, [turn = 0U]() mutable { return turn++; });
}

// The worst case for a list, which would be searched to its end.
void match_newest(benchmark::State& state) {
  match(state, [&] { return static_cast<std::uint32_t>(state.range(0) - 1); });
}

// With many pending, this one misses the caches.
void match_any(benchmark::State& state) { match(state, std::minstd_rand(std::random_device()())); }

void each_cell(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgsProduct({{10, 1000, 100'000}, {1, 8}});
}

BENCHMARK(match_oldest)->Apply(each_cell);
BENCHMARK(match_newest)->Apply(each_cell);
BENCHMARK(match_any)->Apply(each_cell);

}  // namespace
}  // namespace copse::bench
