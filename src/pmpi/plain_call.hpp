#pragma once

#include <mpi.h>

#include <climits>

#include "pmpi/arguments.hpp"
#include "pmpi/job.hpp"

namespace copse::pmpi {

// Most calls are plain: valid, blocking, and with one count of one predefined type. This offers
// such a call to the engine's short way, and declines whatever would need a second look. Ranks
// need not agree on that, because a Translation leads to the same steps.
template <Op Kind>
[[gnu::always_inline]] inline coll::Communicator::Plain run_plain(Job& job,
                                                                  const Arguments& given) {
  constexpr auto declined = coll::Communicator::Plain::declined;
  const Counterpart& counterpart = job.communicators().find(given.comm, true);
  if (!counterpart.is_served())
    return job.foreign_ledger() == nullptr ? coll::Communicator::Plain::for_mpi : declined;
  if (job.comparison() != nullptr) return declined;
  coll::Communicator& communicator = counterpart.served();
  if constexpr (Kind == Op::barrier)
    return communicator.run_plain<Kind>(nullptr, nullptr, 0, 0, {});

  const bool is_root = !traits(Kind).rooted || communicator.rank() == given.root;
  const bool sends = Kind != Op::bcast && (Kind != Op::scatter || is_root);
  const bool receives = Kind == Op::bcast || Kind == Op::scatter || is_root;
  const MPI_Count count = receives ? given.receive.count : given.send.count;
  MPI_Datatype handle = receives ? given.receive.type : given.send.type;
  const Datatype* const type = job.datatypes().find_dense(handle);
  if (type == nullptr || count < 0 || count > INT_MAX || given.root < 0 ||
      given.root >= communicator.size()) {
    return declined;
  }
  const std::size_t bytes = count * type->bytes();

  const auto is_absent = [](const void* data) { return data == nullptr || data == MPI_IN_PLACE; };
  const void* input = given.send.data;
  void* const output = datav::displace(given.receive.data, 0);
  if (receives && is_absent(output)) return declined;
  if (receives && coll::can_be_plain_in_place(Kind) && input == MPI_IN_PLACE) {
    input = nullptr;
  } else if (sends && is_absent(input)) {
    return declined;
  } else if (sends && receives) {
    const auto own_block = static_cast<std::ptrdiff_t>(communicator.rank() * bytes);
    const bool is_alias =
        datav::displace(input, Kind == Op::scatter ? own_block : 0) ==
        datav::displace(output, gives_all_blocks(Kind) && Kind != Op::alltoall ? own_block : 0);
    if (is_alias || given.send.count != count || given.send.type != handle) return declined;
  }

  const datav::Reduction* reduction = nullptr;
  if constexpr (traits(Kind).reduces) {
    const auto builtin = builtin_operator(given.op);
    reduction = builtin ? type->reduction(*builtin) : nullptr;
    if (reduction == nullptr) return declined;
  }
  return communicator.run_plain<Kind>(input, output, bytes, given.root, reduction);
}

}  // namespace copse::pmpi
