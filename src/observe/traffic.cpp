#include "observe/traffic.hpp"

#include <utility>

#include "copse/arithmetic.hpp"

namespace copse::observe {
namespace {

void add_edges(std::vector<std::size_t>& bytes, const std::vector<Neighbors::Edge>& edges,
               auto bytes_of) {
  for (int i = 0; std::cmp_less(i, edges.size()); ++i) {
    if (edges[i].peer != Neighbors::nobody) bytes[edges[i].peer] += bytes_of(i);
  }
}

}  // namespace

Traffic Traffic::of(const coll::Collective& call, int rank, int ranks) {
  if (has_equal_blocks(call.op)) return {};
  Traffic traffic{std::vector<std::size_t>(ranks), std::vector<std::size_t>(ranks)};
  const auto sent = [&](int block) {
    return (call.input_starts != nullptr ? call.input_block(block) : call.input).bytes();
  };
  const auto expected = [&](int block) {
    return (call.output_starts != nullptr ? call.output_block(block) : call.output).bytes();
  };
  if (is_among_neighbors(call.op)) {
    add_edges(traffic.sent_bytes, call.neighbors->destinations, sent);
    add_edges(traffic.expected_bytes, call.neighbors->sources, expected);
    return traffic;
  }
  const auto flows = [&](int from, int to) {
    return (call.op != Op::scatterv || from == call.root) &&
           (call.op != Op::gatherv || to == call.root);
  };
  for (int peer = 0; peer < ranks; ++peer) {
    if (flows(rank, peer)) traffic.sent_bytes[peer] = sent(peer);
    if (flows(peer, rank)) traffic.expected_bytes[peer] = expected(peer);
  }
  return traffic;
}

std::uint64_t Traffic::balance(int rank) const {
  const auto hash = [](std::uint64_t from, std::uint64_t to, std::size_t bytes) {
    return mix(mix(mix(0, from), to), bytes);
  };
  std::uint64_t sum = 0;
  for (std::size_t peer = 0; peer < sent_bytes.size(); ++peer)
    sum += hash(rank, peer, sent_bytes[peer]) - hash(peer, rank, expected_bytes[peer]);
  return sum;
}

}  // namespace copse::observe
