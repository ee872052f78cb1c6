#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// Ranks take turns at the fast path, while the others have gaps in their buffers.
template <Op Kind>
void try_both_ways(runtime::Dispatcher& world) {
  int seed = 0;
  for (const std::size_t bytes : {8, 48, 56, 1024, 1032, 2000}) {
    for (int turn = 0; turn < 4; ++turn) {
      INFO(name(Kind), ", ", bytes, " bytes, turn ", turn);
      const bool is_plain = (world.rank() + turn) % 2 == 0;
      const Trial trial(world, {.op = Kind,
                                .root = traits(Kind).rooted ? ++seed % world.size() : 0,
                                .bytes = bytes,
                                .commutative = false,
                                .in_place = turn >= 2 && coll::can_be_plain_in_place(Kind),
                                .has_gaps = !is_plain,
                                .seed = ++seed});
      const coll::Collective& call = trial.collective();
      if (is_plain) {
        const coll::PlainCall plain{call.in_place ? nullptr : call.input.data(), call.output.data(),
                                    bytes, call.root, call.reduction};
        REQUIRE(world.run_plain<Kind>(plain) == runtime::PlainOutcome::taken);
      } else {
        world.run(call);
      }
      REQUIRE(trial.is_right());
    }
  }
}

template <Op... Kinds>
void try_each(runtime::Dispatcher& world) {
  (try_both_ways<Kinds>(world), ...);
}

}  // namespace

TEST_CASE("ranks that take the fast path meet those that take the general one") {
  for (const int ranks : {2, 3, 5}) {
    on_runtimes(
        ranks,
        {{"COPSE_REDUCE", "shm_flat"}, {"COPSE_ALLREDUCE", "shm_flat"}, {"COPSE_SCAN", "shm_flat"}},
        [](runtime::Runtime&, runtime::Dispatcher& world) {
          world.run({});  // which opens the channel
          try_each<Op::bcast, Op::scatter, Op::gather, Op::allgather, Op::alltoall, Op::reduce,
                   Op::allreduce, Op::reduce_scatter_block, Op::scan>(world);
        });
  }
}

TEST_CASE("a shortcut never differs from the rules, and covers what they plainly say") {
  const coll::Selector selector(
      Settings::load({{"COPSE_BCAST", "binomial:100-300,mpi:0-5000@2-4,mpi:1M-"}}));
  for (const int ranks : {2, 5}) {
    const Nodes nodes{std::vector<int>(ranks)};
    const coll::Shortcuts shortcuts = selector.shortcuts(Op::bcast, nodes, ranks);
    for (std::size_t bytes = 0; bytes < 4 * mib; bytes += 1 + bytes / 1000) {
      const auto kind =
          selector.choose({.op = Op::bcast, .ranks = ranks, .bytes = bytes, .nodes = &nodes})
              .rule->algorithm->kind;
      if (shortcuts.mpi.contains(bytes)) REQUIRE(kind == Algorithm::Kind::mpi);
      if (shortcuts.shm.contains(bytes)) REQUIRE(kind == Algorithm::Kind::shared_memory);
    }
    CHECK((ranks == 2 ? shortcuts.mpi : shortcuts.shm).contains(8));
    CHECK(shortcuts.shm.contains(64 * kib));
    CHECK(shortcuts.mpi.contains(mib));
  }
}

TEST_CASE("a rule for shm hides a later one only where shm can run") {
  const coll::Selector selector(Settings::load({{"COPSE_BCAST", "shm,mpi"}}));
  CHECK(selector.shortcuts(Op::bcast, Nodes{std::vector{0, 1}}, 2).mpi.contains(8));
  CHECK_FALSE(selector.shortcuts(Op::bcast, Nodes{std::vector{0, 0}}, 2).mpi.contains(8));
}

}  // namespace copse::test
