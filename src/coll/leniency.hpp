// Liberties that the MPI standard does not promise, but that both MPICH and Open MPI allow, so that
// programs rely on them. A lenient communicator allows them too:
//
// - A receiver may have more room for a block than its sender fills.
// - A rank that sends short blocks one way returns, however far behind their receivers are.
// - An empty block of a scatterv, gatherv, alltoallw or neighbourhood call holds up neither end.
// - A rooted call does not make its ranks wait for each other on copse's own account.
#pragma once

#include "coll/collective.hpp"
#include "coll/group.hpp"
#include "copse/nodes.hpp"

namespace copse::coll {

// The longest messages that both MPIs send without waiting for the receiver: Open MPI's eager
// limits in shared memory and over TCP.
constexpr std::size_t node_eager_limit_bytes = 4 * kib;
constexpr std::size_t network_eager_limit_bytes = 64 * kib;

inline std::size_t eager_limit_bytes(const Nodes& nodes) {
  return nodes.count() == 1 ? node_eager_limit_bytes : network_eager_limit_bytes;
}

// Whether `rank` gets nothing from the other ranks.
constexpr bool only_sends(Op op, int rank, int root) {
  return traits(op).rooted && (rank == root) == (op == Op::bcast || family(op) == Op::scatter);
}

// Whether this rank sends only short blocks, and some to a rank that it may not hear from. Then
// nothing in the call keeps it from getting ever further ahead of that rank.
bool may_run_ahead(const Collective& call, const Group& group);

}  // namespace copse::coll
