#include "coll/leniency.hpp"

#include <utility>

namespace copse::coll {
namespace {

std::size_t sent_bytes(const Collective& call, int block) {
  return call.input_starts != nullptr ? call.input_block(block).bytes() : call.bytes;
}

// Whether a block goes to a rank that sends nothing back. To be quick, a neighbour's answer is
// looked for only at the same position among the sources.
bool is_one_way(const Collective& call, int rank, int block) {
  if (sent_bytes(call, block) == 0) return false;
  if (call.neighbors != nullptr) {
    const auto& [sources, destinations] = *call.neighbors;
    const int peer = destinations[block].peer;
    if (peer == Neighbors::nobody || peer == rank) return false;
    if (std::cmp_greater_equal(block, sources.size()) || sources[block].peer != peer) return true;
  }
  return call.output_block(block).bytes() == 0;
}

}  // namespace

bool may_run_ahead(const Collective& call, const Group& group) {
  const std::size_t limit_bytes = eager_limit_bytes(group.nodes());
  if (only_sends(call.op, group.rank(), call.root))
    return call.longest_block_bytes(group.size()) <= limit_bytes;
  if (!is_among_neighbors(call.op) && call.op != Op::alltoallw) return false;

  bool has_one_way_block = false;
  for (int block = 0; block < call.input_block_count(group.size()); ++block) {
    if (sent_bytes(call, block) > limit_bytes) return false;
    has_one_way_block |= is_one_way(call, group.rank(), block);
  }
  return has_one_way_block;
}

}  // namespace copse::coll
