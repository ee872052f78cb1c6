#pragma once

#include <mpi.h>

#include <climits>

#include "pmpi/arguments.hpp"
#include "pmpi/job.hpp"

namespace copse::pmpi {

// Whether the buffers that a rank uses are there, alike, and not at the same place.
template <Op Kind>
[[gnu::always_inline]] inline bool has_plain_buffers(const Arguments& given, bool sends,
                                                     bool receives, std::size_t own_offset_bytes) {
  const auto is_absent = [](const void* data) { return data == nullptr || data == MPI_IN_PLACE; };
  if ((sends && is_absent(given.send.data)) || (receives && is_absent(given.receive.data)))
    return false;
  if (!sends || !receives) return true;
  const auto own_block = static_cast<std::ptrdiff_t>(own_offset_bytes);
  constexpr bool is_gathered = gives_all_blocks(Kind) && Kind != Op::alltoall;
  const bool is_alias = datav::displace(given.send.data, Kind == Op::scatter ? own_block : 0) ==
                        datav::displace(given.receive.data, is_gathered ? own_block : 0);
  return !is_alias && given.send.count == given.receive.count &&
         given.send.type == given.receive.type;
}

template <Op Kind>
[[gnu::always_inline]] inline coll::Communicator::Plain described(
    coll::Communicator::Plain outcome, const coll::Communicator& communicator, std::size_t bytes,
    observe::Visit& visit) {
  using enum coll::Communicator::Plain;
  if (visit.is_observed() && outcome != declined) {
    visit.describe({outcome == done ? profile::Label{.op = Kind, .algorithm = "shm"}
                                    : communicator.plain_choice(Kind, bytes).label(),
                    bytes, communicator.size(), Kind == Op::barrier || bytes > 0});
  }
  return outcome;
}

// Most calls are plain: valid, blocking, and with one count of one predefined type. This offers
// such a call to the engine's short way, and declines whatever would need a second look. Ranks
// need not agree on that, because a Translation leads to the same steps.
template <Op Kind>
[[gnu::always_inline]] inline coll::Communicator::Plain run_plain(Job& job,
                                                                  const Counterpart& counterpart,
                                                                  observe::Visit& visit,
                                                                  const Arguments& given) {
  constexpr auto declined = coll::Communicator::Plain::declined;
  if (!counterpart.is_served())
    return visit.is_observed() ? declined : coll::Communicator::Plain::for_mpi;
  if (!job.takes_short_ways()) return declined;
  coll::Communicator& communicator = counterpart.served();
  if constexpr (Kind == Op::barrier)
    return described<Kind>(communicator.run_plain<Kind>(nullptr, nullptr, 0, 0, {}), communicator,
                           0, visit);

  const bool is_root = !traits(Kind).rooted || communicator.rank() == given.root;
  const bool sends = Kind != Op::bcast && (Kind != Op::scatter || is_root);
  const bool receives = Kind == Op::bcast || Kind == Op::scatter || is_root;
  const MPI_Count count = receives ? given.receive.count : given.send.count;
  const auto handle = receives ? given.receive.type : given.send.type;
  const Datatype* const type = job.datatypes().find_dense(handle);
  if (type == nullptr || count < 0 || count > INT_MAX || given.root < 0 ||
      given.root >= communicator.size()) {
    return declined;
  }
  const std::size_t bytes = count * type->bytes();

  const bool is_in_place =
      receives && coll::can_be_plain_in_place(Kind) && given.send.data == MPI_IN_PLACE;
  if (!has_plain_buffers<Kind>(given, sends && !is_in_place, receives, communicator.rank() * bytes))
    return declined;

  const datav::Reduction* reduction = nullptr;
  if constexpr (traits(Kind).reduces) {
    const auto builtin = builtin_operator(given.op);
    reduction = builtin ? type->reduction(*builtin) : nullptr;
    if (reduction == nullptr) return declined;
  }
  const void* const input = is_in_place ? nullptr : given.send.data;
  void* const output = datav::displace(given.receive.data, 0);
  return described<Kind>(communicator.run_plain<Kind>(input, output, bytes, given.root, reduction),
                         communicator, bytes, visit);
}

}  // namespace copse::pmpi
