// Reducing and packing one chunk.
#include <benchmark/benchmark.h>

#include <vector>

#include "copse/arithmetic.hpp"
#include "datav/reduction.hpp"
#include "datav/view.hpp"

namespace copse::bench {
namespace {

constexpr std::int64_t chunk_bytes = 16 * kib;

void repeat(benchmark::State& state, auto work) {
  while (state.KeepRunning()) {
    work();
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * chunk_bytes);
}

void fold(benchmark::State& state, Operator op, Scalar scalar) {
  const datav::Isa isa = datav::usable_isas().at(state.range());
  const datav::Reduction reduction = builtin_reduction(op, scalar, isa);
  std::vector<std::byte> data(3 * chunk_bytes);
  state.SetLabel(std::string(name(isa)));
  repeat(state, [&] {
    reduction.fold(data.data(), &data[chunk_bytes], &data[2 * chunk_bytes], chunk_bytes);
  });
}

void for_each_isa(benchmark::internal::Benchmark* family) {
  family->DenseRange(0, static_cast<int>(datav::usable_isas().size()) - 1);
}

// Runs of the given length, with as long a gap after each.
void strided(benchmark::State& state, bool packs) {
  const std::int64_t run_bytes = state.range();
  const datav::Element run{Layout::contiguous(run_bytes), 2 * run_bytes};
  std::vector<std::byte> packed(chunk_bytes);
  std::vector<std::byte> spread(2 * (chunk_bytes + run_bytes));
  const datav::View view =
      datav::View(spread.data(), run, divide_up(chunk_bytes, run_bytes)).excerpt(0, chunk_bytes);
  repeat(state, [&] { packs ? view.pack(packed.data()) : view.unpack(packed.data()); });
}

void for_common_runs(benchmark::internal::Benchmark* family) {
  for (const int bytes : {1, 2, 4, 8, 12, 16, 24, 32, 40, 64, 256, 1024}) family->Arg(bytes);
}

BENCHMARK_CAPTURE(fold, sum_float64, Operator::sum, Scalar::float64)->Apply(for_each_isa);
BENCHMARK_CAPTURE(fold, max_float32, Operator::max, Scalar::float32)->Apply(for_each_isa);
BENCHMARK_CAPTURE(fold, sum_int32, Operator::sum, Scalar::int32)->Apply(for_each_isa);
BENCHMARK_CAPTURE(strided, pack, true)->Apply(for_common_runs);
BENCHMARK_CAPTURE(strided, unpack, false)->Apply(for_common_runs);

}  // namespace
}  // namespace copse::bench
