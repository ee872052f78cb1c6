#include "observe/traffic.hpp"

#include <numeric>

#include "support/checks.hpp"

namespace copse::test {
namespace {

using Lengths = std::vector<std::size_t>;

// The traffic of a call with blocks of these lengths. A side with one block has no offsets.
observe::Traffic traffic_of(coll::Collective call, int rank, int ranks, const Lengths& input,
                            const Lengths& output) {
  const auto starts_of = [](const Lengths& lengths) {
    Lengths starts(lengths.size() + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    return starts;
  };
  const Lengths input_starts = starts_of(input);
  const Lengths output_starts = starts_of(output);
  const std::vector<std::byte> memory(input_starts.back() + output_starts.back());
  call.input = {memory.data(), input_starts.back()};
  call.output = {memory.data() + input_starts.back(), output_starts.back()};
  if (input.size() > 1) call.input_starts = input_starts.data();
  if (output.size() > 1) call.output_starts = output_starts.data();
  return observe::Traffic::of(call, rank, ranks);
}

// Both matrices are by sender and then by receiver.
std::uint64_t alltoallv_balance(const std::vector<Lengths>& sent,
                                const std::vector<Lengths>& expected) {
  const int ranks = static_cast<int>(sent.size());
  std::uint64_t total = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    Lengths column(ranks);
    for (int from = 0; from < ranks; ++from) column[from] = expected[from][rank];
    total += traffic_of({.op = Op::alltoallv}, rank, ranks, sent[rank], column).balance(rank);
  }
  return total;
}

}  // namespace

TEST_CASE("the balances cancel only if every pair of ranks agrees about its block") {
  const std::vector<Lengths> sent{{1, 2, 0}, {4, 5, 6}, {7, 0, 9}};
  CHECK(alltoallv_balance(sent, sent) == 0);
  for (int from = 0; from < 3; ++from) {
    for (int to = 0; to < 3; ++to) {
      INFO("from ", from, " to ", to);
      std::vector<Lengths> expected = sent;
      ++expected[from][to];
      CHECK(alltoallv_balance(sent, expected) != 0);
    }
  }
}

TEST_CASE("two wrong lengths do not cancel, even if they are each other's") {
  CHECK(alltoallv_balance({{1, 2}, {3, 4}}, {{1, 3}, {2, 4}}) != 0);
  CHECK(alltoallv_balance({{1, 2}, {3, 4}}, {{3, 2}, {1, 4}}) != 0);
}

TEST_CASE("a gatherv has traffic only to its root, and a scatterv only from its root") {
  const coll::Collective gatherv{.op = Op::gatherv, .root = 1};
  CHECK(traffic_of(gatherv, 2, 3, {30}, {99}).sent_bytes == Lengths{0, 30, 0});
  CHECK(traffic_of(gatherv, 2, 3, {30}, {99}).expected_bytes == Lengths{0, 0, 0});
  CHECK(traffic_of(gatherv, 1, 3, {20}, {10, 20, 30}).expected_bytes == Lengths{10, 20, 30});

  const coll::Collective scatterv{.op = Op::scatterv, .root = 1};
  CHECK(traffic_of(scatterv, 2, 3, {99}, {30}).sent_bytes == Lengths{0, 0, 0});
  CHECK(traffic_of(scatterv, 2, 3, {99}, {30}).expected_bytes == Lengths{0, 30, 0});
  CHECK(traffic_of(scatterv, 1, 3, {10, 20, 30}, {20}).sent_bytes == Lengths{10, 20, 30});
}

TEST_CASE("the blocks of parallel edges add up, and those at a border count for nobody") {
  const Neighbors neighbors =
      Neighbors::of_graph(std::array{1, Neighbors::nobody, 2}, std::array{2, 2, Neighbors::nobody});
  const observe::Traffic traffic = traffic_of(
      {.op = Op::neighbor_alltoallv, .neighbors = &neighbors}, 0, 3, {1, 2, 4}, {8, 16, 32});
  CHECK(traffic.sent_bytes == Lengths{0, 0, 1 + 2});
  CHECK(traffic.expected_bytes == Lengths{0, 8, 32});
}

TEST_CASE("a call with equal blocks has no traffic to compare") {
  const observe::Traffic traffic = traffic_of({.op = Op::alltoall, .bytes = 8}, 0, 2, {16}, {16});
  CHECK(traffic.sent_bytes.empty());
  CHECK(traffic.balance(0) == 0);
}

}  // namespace copse::test
