#include "pmpi/call_bytes.hpp"

#include <mpi.h>

#include <optional>

#include "copse/arithmetic.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/topology.hpp"

namespace copse::pmpi {
namespace {

std::size_t bytes_in(MPI_Count count, MPI_Datatype type) {
  MPI_Count type_bytes = 0;
  if (count > 0 && type != MPI_DATATYPE_NULL) check(PMPI_Type_size_x(type, &type_bytes));
  return count * type_bytes;
}

// Of a buffer with so many blocks. `is_used` picks those that count.
std::size_t mean_block_bytes(const Buffer& buffer, std::size_t blocks, auto is_used) {
  if (blocks == 0 || (buffer.uneven && buffer.uneven->counts.is_null())) return 0;
  const Uneven given = buffer.uneven.value_or(Uneven());
  std::size_t sum = 0;
  for (std::size_t i = 0; i < blocks; ++i) {
    if (!is_used(i)) continue;
    sum += bytes_in(buffer.uneven ? given.counts[i] : buffer.count,
                    given.types != nullptr ? given.types[i] : buffer.type);
  }
  return divide_up(sum, blocks);
}

std::size_t mean_block_bytes(const Buffer& buffer, int ranks) {
  return mean_block_bytes(buffer, buffer.uneven ? ranks : 1, [](std::size_t) { return true; });
}

std::size_t bytes_among_neighbors(Op op, const Arguments& given) {
  const std::optional<Neighbors> neighbors = read_topology(given.comm);
  if (!neighbors || neighbors->destinations.empty()) return 0;
  if (family(op) == Op::neighbor_allgather) return mean_block_bytes(given.send, 1);
  const auto& targets = neighbors->destinations;
  return mean_block_bytes(given.send, targets.size(),
                          [&](std::size_t i) { return targets[i].peer != Neighbors::nobody; });
}

}  // namespace

std::size_t bytes_of(Op op, const Arguments& given) {
  if (is_among_neighbors(op)) return bytes_among_neighbors(op, given);
  int is_inter = 0;
  int rank = 0;
  int peers = 0;
  check(PMPI_Comm_test_inter(given.comm, &is_inter));
  check(PMPI_Comm_rank(given.comm, &rank));
  const bool faces_others = is_inter != 0 && family(op) != Op::reduce_scatter;
  check((faces_others ? PMPI_Comm_remote_size : PMPI_Comm_size)(given.comm, &peers));
  if (traits(op).rooted && given.root == MPI_PROC_NULL) return 0;
  const bool is_root = given.root == (is_inter != 0 ? MPI_ROOT : rank);
  switch (family(op)) {
    case Op::bcast:
    case Op::allgather: return mean_block_bytes(given.receive, peers);
    case Op::scatter: return mean_block_bytes(is_root ? given.send : given.receive, peers);
    case Op::gather: return mean_block_bytes(is_root ? given.receive : given.send, peers);
    case Op::alltoall:
      return mean_block_bytes(given.send.data == MPI_IN_PLACE ? given.receive : given.send, peers);
    default: return mean_block_bytes(given.send, peers);
  }
}

}  // namespace copse::pmpi
