// The protocols by which ranks hand over data in shared memory. scripts/sanitize runs these under
// ThreadSanitizer.
#include <numeric>

#include "coll/staged_node.hpp"
#include "halo/tile.hpp"
#include "launch/local_job.hpp"
#include "launch/shared_bootstrap.hpp"
#include "ordering/interleavings.hpp"
#include "p2p/inbox.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

// After a step that has moved.
Progress done_if(bool is_done) { return is_done ? Progress::done : Progress::some; }

void explore_segments(int ranks, std::size_t most_delays, const Program& program) {
  INFO(ranks, " ranks, from ", name(program.front().op), " of ", program.front().bytes);
  explore(most_delays, [&](Interleaving& interleaving) {
    StagedNode node{std::vector<Locality>(ranks)};
    interleaving.run(ranks, [&](int rank) {
      if (node.advance(rank, program) == Progress::none) return Progress::none;
      return done_if(node.steps_done_by(rank) == program.size());
    });
    CHECK(node.wrong_results() == 0);
  });
}

}  // namespace

TEST_CASE("segments: each kind of call, followed by another") {
  for (const int ranks : {2, 3}) {
    for (const Op op : {Op::bcast, Op::scatter, Op::reduce, Op::allreduce, Op::alltoall,
                        Op::reduce_scatter_block}) {
      for (const std::size_t bytes : {8, 800, 16'800})
        explore_segments(ranks, bytes == 8 ? 2 : 1, {{op, 0, bytes}, {Op::bcast, 1, 64}});
    }
    for (const Op op : {Op::reduce, Op::allreduce, Op::scan})
      explore_segments(ranks, 1, {{op, 0, 4000, "shm_sliced"}, {Op::bcast, 1, 64}});
  }
}

TEST_CASE("segments: slots and ring buffers are written again after a lap") {
  for (const int ranks : {2, 3}) {
    explore_segments(ranks, 1, Program(70, {Op::bcast, 0, 8}));
    explore_segments(ranks, 1, Program(20, {Op::reduce, 0, 9000}));
    explore_segments(ranks, 0, Program(70, {Op::allreduce, 0, 64}));
    explore_segments(ranks, 1, {{Op::bcast, 1, 320'000}});
    for (const Op op : {Op::allreduce, Op::alltoall})
      explore_segments(ranks, 0, {{Op::barrier}, {op, 0, 320'000}});
    explore_segments(ranks, 0, {{Op::allreduce, 0, 600'000, "shm_sliced"}});
  }
}

TEST_CASE("segments: calls that go along the node's levels") {
  explore_segments(17, 1, {{Op::allreduce, 0, 8, "shm_tree"}});
  explore_segments(17, 0, Program(70, {Op::bcast, 3, 8, "shm_tree"}));
}

TEST_CASE("segments: one is opened, found, read and used again without any agreement") {
  explore(2, [&](Interleaving& interleaving) {
    node::Arena arena(1);
    node::Directory owner(arena);
    std::optional<node::Block> opened;
    const auto segment = [&]() -> node::Segment& {
      return *reinterpret_cast<node::Segment*>(arena.own(opened->offset_bytes));
    };
    std::uint64_t first_offset_bytes = 0;
    std::uint64_t next_key = 2;
    int seen = -1;
    interleaving.run(2, [&](int thread) {
      if (thread == 1) {
        node::Segment* const found = owner.find({0, 1});
        if (found == nullptr) return Progress::none;
        seen = static_cast<int>(found->slots[0].payload[0]);
        found->holders.fetch_sub(1, std::memory_order_release);
        return Progress::done;
      }
      if (!opened) {
        first_offset_bytes = (opened = owner.open(1, 1))->offset_bytes;
        owner.close(*opened, {});
        return Progress::some;
      }
      opened = owner.open(next_key++, 0);
      segment().slots[0].payload[0] = std::byte{1};
      return opened->offset_bytes == first_offset_bytes ? Progress::done : Progress::none;
    });
    CHECK(seen == 0);
  });
}

TEST_CASE("an inbox keeps each writer's order, while it fills up and its sequences wrap around") {
  constexpr std::uint32_t entries_each = 40;
  explore(1, [](Interleaving& interleaving) {
    const Mapping memory(sizeof(p2p::Inbox));
    p2p::Inbox& inbox = *new (memory.data()) p2p::Inbox((std::uint64_t{1} << 32) - 70);
    std::array<std::uint64_t, 2> known_heads{};
    std::array<std::uint32_t, 2> sent{};
    std::array<std::vector<std::uint32_t>, 2> received;
    const auto write = [&](int writer) {
      if (!inbox.try_post(known_heads.at(writer), [&](p2p::Inbox::Entry& entry) {
            entry.bytes = sent.at(writer)++;
            entry.contents[0] = static_cast<std::byte>(writer);
          })) {
        return Progress::none;
      }
      return done_if(sent.at(writer) == entries_each);
    };
    const auto read = [&] {
      const p2p::Inbox::Entry* const entry = inbox.oldest();
      if (entry == nullptr) return Progress::none;
      received.at(static_cast<int>(entry->contents[0])).push_back(entry->bytes);
      inbox.drop_oldest();
      return done_if(received[0].size() + received[1].size() == 2 * entries_each);
    };
    interleaving.run(3, [&](int thread) { return thread < 2 ? write(thread) : read(); });
    std::vector<std::uint32_t> numbers(entries_each);
    std::iota(numbers.begin(), numbers.end(), 0);
    CHECK(received == std::array{numbers, numbers});
  });
}

TEST_CASE("a halo's tile is filled and emptied in turns") {
  for (const bool lends : {false, true}) {
    explore(2, [&](Interleaving& interleaving) {
      halo::SharedTile::Counter counter{0};
      Doorbell doorbell;
      std::array tiles{halo::SharedTile(counter, 1, doorbell, lends),
                       halo::SharedTile(counter, 0, doorbell, lends)};
      std::array<int, 2> replays{};
      std::array<bool, 2> has_passed_on{};
      int cell = 0;
      std::vector<int> seen;
      interleaving.run(2, [&](int side) {
        halo::SharedTile& tile = tiles.at(side);
        const bool fills = side == 0;
        tile.begin(replays.at(side), Op::halo, fills);
        if (has_passed_on.at(side)) {
          if (!tile.is_settled()) return Progress::none;
          if (fills && lends) cell = -1;  // it is the program's again
          has_passed_on.at(side) = false;
          return done_if(++replays.at(side) == 3);
        }
        if (!tile.is_ready()) return Progress::none;
        fills ? void(cell = replays[0]) : seen.push_back(cell);
        tile.pass_on();
        has_passed_on.at(side) = true;
        return Progress::some;
      });
      CHECK(seen == std::vector{0, 1, 2});
    });
  }
}

TEST_CASE("the launcher's shared memory serves one allgather after another") {
  struct Rank {
    int own = 0;
    std::array<int, 2> all{};
    void* allgather = nullptr;
    std::vector<int> seen;
  };
  explore(2, [](Interleaving& interleaving) {
    const launch::SharedBootstrap shared(2);
    const std::array bootstraps{shared.bootstrap(0), shared.bootstrap(1)};
    std::array<Rank, 2> ranks;
    interleaving.run(2, [&](int number) {
      const p2p::Bootstrap& bootstrap = bootstraps.at(number);
      auto& [own, all, allgather, seen] = ranks.at(number);
      if (allgather == nullptr) {
        own = static_cast<int>(seen.size()) + number;
        allgather = bootstrap.start_allgather(as_bytes(std::span(&own, 1)),
                                              as_writable_bytes(std::span(all)));
        return Progress::some;
      }
      if (!bootstrap.test_allgather(allgather)) return Progress::none;
      bootstrap.free_allgather(std::exchange(allgather, nullptr));
      seen.insert(seen.end(), all.begin(), all.end());
      return done_if(seen.size() == 6);
    });
    for (const Rank& rank : ranks) CHECK(rank.seen == std::vector{0, 1, 2, 3, 4, 5});
  });
}

#ifdef __SANITIZE_THREAD__
TEST_CASE("the method finds a flag that is set without a release") {
  const auto hand_over = [](std::memory_order order) {
    const auto rank_main = [order](const p2p::Bootstrap&) {
      close(STDERR_FILENO);   // the report is expected
      std::int64_t data = 0;  // the sanitizer remembers only four accesses to each 8 bytes
      std::atomic<bool> flag{false};
      Interleaving({}).run(2, [&](int thread) {
        if (thread == 1 && !flag.load(std::memory_order_acquire)) return Progress::none;
        ++data;
        flag.store(true, order);
        return Progress::done;
      });
      return data == 2 ? 0 : 1;
    };
    return error_of([&] { launch::run_local_job(1, rank_main, std::chrono::minutes(1)); });
  };
  CHECK(hand_over(std::memory_order_release) == "(no error)");
  CHECK(hand_over(std::memory_order_relaxed) == Has{"66"});  // the sanitizer's exit status
}
#endif

}  // namespace copse::test
