// The kernel for short blocks, beside the schedules that it stands in for.
#include "coll/direct.hpp"

#include "base/text.hpp"
#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// A window of its own keeps a rank to the executor.
void mix_kernel_and_executor(runtime::Runtime& runtime, const runtime::Dispatcher& world, Op op,
                             bool is_kernels_rank, std::uint64_t context) {
  const std::string_view name =
      is_among_neighbors(op) ? "direct" : runtime.selector().catalogue().direct(op).name;
  const std::string rule = fmt::format("{}{}", name, is_kernels_rank ? "" : "/window=99");
  const coll::Selector selector(Settings::load({{"COPSE_" + upper_case(copse::name(op)), rule}}));
  const auto group = runtime.make_group(world.group()->members(), &selector);
  runtime::Dispatcher communicator(runtime, group, context);

  const Trial shortest(communicator, {.op = op, .bytes = 9});
  REQUIRE(coll::Direct::runs(group->choose(group->situation(op, 9)).plan, world.size(),
                             shortest.collective()) == is_kernels_rank);
  for (int root = 0; root < (traits(op).rooted ? world.size() : 1); ++root) {
    // Of the longest uneven blocks, only some are short enough for the kernel.
    for (const std::size_t bytes : {1, 9, 7000}) {
      const std::uint64_t draw = mix(mix(context, root), bytes + world.rank());
      run_trial(communicator, {.op = op,
                               .root = root,
                               .bytes = bytes,
                               .in_place = draw % 2 == 0,
                               .has_gaps = draw % 3 == 0});
    }
  }
}

}  // namespace

TEST_CASE("ranks need not agree on whether short blocks go by the kernel") {
  for (const auto& [ranks, environment] : {std::pair(4, shared_memory), std::pair(5, mixed)}) {
    on_runtimes(ranks, environment, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
      std::uint64_t context = 0;
      for (const OpTraits& op : all_ops) {
        if (op.family != Op::scatter && op.family != Op::gather && op.family != Op::alltoall &&
            !is_among_neighbors(op.op))
          continue;
        INFO(op.name);
        for (const int parity : {0, 1})
          mix_kernel_and_executor(runtime, world, op.op, world.rank() % 2 == parity, ++context);
      }
    });
  }
}

}  // namespace copse::test
