// Nodes that are too large to time here.
#include <sys/stat.h>

#include <set>

#include "coll/shm/line_watch.hpp"
#include "coll/shm/staged_node.hpp"
#include "coll/trial.hpp"
#include "support/checks.hpp"
#include "support/large_node.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

#ifdef __x86_64__
std::set<std::size_t>* lines_of_running_rank = nullptr;

// The most lines of other ranks' shared segments that any rank touches in any one step.
std::size_t most_foreign_lines(const LargeNode& shape, const Program& program) {
  StagedNode node(shape.localities());
  const LineWatch watch(node.memory(),
                        [](std::size_t line) { lines_of_running_rank->insert(line); });
  std::size_t most = 0;
  for (std::size_t step = 0; step < program.size(); ++step) {
    std::vector<std::set<std::size_t>> lines(node.ranks());
    // Sweeps up and down in turn, which takes the fewest looks.
    for (int done = 0, turn = 0; done < node.ranks(); ++turn) {
      REQUIRE(turn < 20 * node.ranks());
      const int place = turn % node.ranks();
      const int rank = turn / node.ranks() % 2 == 0 ? node.ranks() - 1 - place : place;
      if (node.steps_done_by(rank) > step) continue;
      lines_of_running_rank = &lines[rank];
      LineWatch::ignore(node.segment_of(rank));
      done += node.advance(rank, program) == Progress::done ? 1 : 0;
      LineWatch::resume(node.segment_of(rank));
      most = std::max(most, lines[rank].size());
    }
    lines_of_running_rank = nullptr;
  }
  CHECK(node.wrong_results() == 0);
  return most;
}
#endif

// All that this process has made and backed with memory.
std::int64_t shared_bytes() {
  std::int64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    struct stat facts{};
    if (read_symlink(entry, closed).string() == Has{"memfd:copse-"} &&
        stat(entry.path().c_str(), &facts) == 0) {
      bytes += facts.st_blocks * 512;
    }
  }
  return bytes;
}

}  // namespace

#ifdef __x86_64__
TEST_CASE("of 128 ranks, none touches over 40 lines of others in a short call") {
  // The bcasts go once round the slots, so that writers must ask whether readers have finished.
  Program program;
  for (int i = 0; i < 68; ++i) program.push_back({Op::bcast, i * 37 % 128, 1});
  program.insert(program.end(), {{Op::barrier}, {Op::allreduce, 0, 1}});
  for (const LargeNode& node : nodes_of_128) {
    const std::size_t lines = most_foreign_lines(node, program);
    MESSAGE(std::string(node.synthetic), ", step ", node.core_step, ": ", lines, " lines");
    CHECK(lines <= 40);
  }
  // The watch does see a root that reads all the others.
  CHECK(most_foreign_lines(nodes_of_128[0], {{Op::reduce, 0, 1}}) >= 127);
}
#endif

TEST_CASE("in a long reduction on up to 256 ranks, all fold at once, and each about one vector") {
  constexpr std::size_t count = 32 * kib;
  for (const std::size_t ranks : {64, 128, 256}) {
    for (const Program& program :
         {Program{{Op::allreduce, 0, count}}, Program{{Op::reduce, 0, count}},
          Program{{Op::reduce_scatter_block, 0, count / ranks}}}) {
      INFO(name(program[0].op), " on ", ranks, " ranks");
      StagedNode node{std::vector<Locality>(ranks)};
      // In the first sweep ranks publish, and in the second they fold.
      for (int sweep = 0; sweep < 10; ++sweep) {
        for (int rank = 0; rank < node.ranks(); ++rank) {
          node.advance(rank, program);
          if (sweep == 1) REQUIRE(node.bytes_folded_by(rank) > 0);
        }
      }
      for (int rank = 0; rank < node.ranks(); ++rank) {
        REQUIRE(node.steps_done_by(rank) == 1);
        REQUIRE(node.bytes_folded_by(rank) <= count * sizeof(double));
      }
      CHECK(node.wrong_results() == 0);
    }
  }
}

TEST_CASE("a rank's shared memory is the same among 2 ranks and among 128") {
  const Mapping shared(sizeof(std::int64_t));
  std::int64_t& among_two = *reinterpret_cast<std::int64_t*>(shared.data());
  for (const int ranks : {2, 128}) {
    on_runtimes(ranks, shared_memory, [&](runtime::Runtime&, runtime::Dispatcher& world) {
      for (const Op op : {Op::barrier, Op::bcast, Op::allreduce, Op::alltoall})
        CHECK(run_trial(world, {.op = op, .bytes = op == Op::barrier ? 0U : 200U}) == "shm");
      if (ranks == 2 && world.rank() == 0) among_two = shared_bytes();
      if (ranks > 2) CHECK(shared_bytes() == among_two);
    });
  }
  CHECK(among_two > 0);
}

}  // namespace copse::test
