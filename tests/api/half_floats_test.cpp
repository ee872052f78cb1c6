// Reductions of 16-bit floats, whose rounding depends on what one rank folds at once.
#include <algorithm>
#include <bit>

#include "coll/catalogue.hpp"
#include "job.hpp"

namespace copse::test {
namespace {

// It drops the rest of the fraction.
BFloat16 bfloat16_of(float value) {
  return {static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16)};
}

bool are_all(const std::vector<BFloat16>& values, float wanted) {
  return std::ranges::count(values, bfloat16_of(wanted).bits, &BFloat16::bits) ==
         std::ssize(values);
}

// Rank 0 has 256, which one more does not change. Rank 2 has 0, and the others 1.
void check_sums_on_four_ranks(const Environment& environment, float sum) {
  on_runtimes(4, environment, [&](Runtime& runtime) {
    const Communicator world = runtime.world();
    const BFloat16 own = bfloat16_of(std::array{256.0F, 1.0F, 0.0F, 1.0F}[world.rank()]);
    for (const std::size_t count : {4, 3'000, 400'000}) {
      INFO(count);
      std::vector all(count, own);
      std::vector<BFloat16> block(count / 4);
      world.run(reduce_scatter_block(all, block, Operator::sum));
      CHECK(are_all(block, sum));
      const Output every_other(all.data(), Layout::strided({count / 2, 4}, Layout::contiguous(2)));
      world.run(allreduce(every_other, every_other, Operator::sum));
      const Output the_rest(all.data() + 1, every_other.layout());
      world.start(allreduce(the_rest, the_rest, Operator::sum)).wait();
      CHECK(are_all(all, sum));
    }
  });
}

}  // namespace

TEST_CASE("a rank that folds several 16-bit floats rounds only their sum") {
  check_sums_on_four_ranks(shared_memory, 258);
}

TEST_CASE("a reproducible sum of 16-bit floats rounds at each step, wherever the ranks are") {
  for (Environment environment : {shared_memory, network, mixed}) {
    environment["COPSE_REPRODUCIBLE"] = "1";
    check_sums_on_four_ranks(environment, 256);
  }
}

TEST_CASE("every allreduce gives all ranks the same 16-bit floats") {
  const coll::Catalogue catalogue;
  for (const Algorithm& algorithm : catalogue.of(Op::allreduce)) {
    if (algorithm.kind != Algorithm::Kind::schedule) continue;
    INFO(algorithm.name);
    Environment environment{{"COPSE_ALLREDUCE", fmt::format("{},auto", algorithm.name)}};
    if (algorithm.sharing != Algorithm::Sharing::in_one_node)
      environment["COPSE_RANKS_PER_NODE"] = "4";
    on_runtimes(7, environment, [](Runtime& runtime) {
      for (const std::size_t count : {50, 70'000}) {
        std::vector<BFloat16> values(count);
        for (std::size_t i = 0; i < count; ++i)
          values[i] = bfloat16_of(static_cast<float>(mix(runtime.rank(), i) % 1000));
        runtime.world().run(allreduce(values, values, Operator::sum));
        std::vector<BFloat16> first = values;
        runtime.world().run(bcast(first, 0));
        CHECK(std::ranges::equal(values, first, {}, &BFloat16::bits, &BFloat16::bits));
      }
    });
  }
}

}  // namespace copse::test
