#pragma once

#include <mpi.h>

#include <climits>

#include "pmpi/arguments.hpp"
#include "pmpi/shim.hpp"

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

// Offers a call to the dispatcher's fast path: as a blocking one or, given a `handle`, as a
// nonblocking one.
// NOLINTBEGIN(readability-non-const-parameter): only the nonblocking form writes the handle
template <Op Kind, Form How>
[[gnu::always_inline]] inline runtime::PlainOutcome submit_plain(Shim& shim,
                                                                 Communicator& communicator,
                                                                 observe::CallScope& scope,
                                                                 const coll::PlainCall& call,
                                                                 MPI_Request* handle) {
  using enum runtime::PlainOutcome;
  runtime::Dispatcher& dispatcher = communicator.dispatcher();
  runtime::PlainOutcome outcome = declined;
  if constexpr (How == Form::blocking) {
    if (dispatcher.size() == 1 && !scope.is_observed() && dispatcher.run_alone<Kind>(call))
      return taken;
    outcome = dispatcher.run_plain<Kind>(call);
  } else {
    shim.requests().start(communicator, *handle, [&](MpiRequest& request) {
      outcome = dispatcher.start_plain<Kind>(call, request);
      return outcome == taken;
    });
  }
  if (scope.is_observed() && outcome != declined) {
    scope.describe({outcome == taken
                        ? profile::Label{.op = Kind, .algorithm = "shm_flat", .form = How}
                        : dispatcher.plain_choice(Kind, call.bytes).label(How),
                    call.bytes, dispatcher.size(), Kind == Op::barrier || call.bytes > 0});
  }
  return outcome;
}
// NOLINTEND(readability-non-const-parameter)

// Most calls are valid, and have one count of one predefined type. This takes the fast path with
// such a call, and declines whatever would need a second look. Ranks need not agree on that,
// because a Translation leads to the same steps.
template <Op Kind, Form How>
[[gnu::always_inline]] inline runtime::PlainOutcome try_plain(Shim& shim,
                                                              Communicator& communicator,
                                                              observe::CallScope& scope,
                                                              const Arguments& given,
                                                              MPI_Request* handle) {
  constexpr auto declined = runtime::PlainOutcome::declined;
  if (!communicator.is_identified())
    return scope.is_observed() ? declined : runtime::PlainOutcome::for_mpi;
  if (!shim.has_fast_path() || (How != Form::blocking && handle == nullptr)) return declined;
  if constexpr (Kind == Op::barrier)
    return submit_plain<Kind, How>(shim, communicator, scope, {}, handle);

  const coll::Group& group = communicator.group();
  const bool is_root = !traits(Kind).rooted || group.rank() == given.root;
  const bool sends = Kind != Op::bcast && (Kind != Op::scatter || is_root);
  const bool receives =
      Kind == Op::exscan ? group.rank() > 0 : Kind == Op::bcast || Kind == Op::scatter || is_root;
  const MPI_Count count = receives ? given.receive.count : given.send.count;
  const Datatype* const type =
      shim.datatypes().find_dense(receives ? given.receive.type : given.send.type);
  if (type == nullptr || count < 0 || count > INT_MAX || given.root < 0 ||
      given.root >= group.size())
    return declined;
  const std::size_t bytes = count * type->bytes();

  const bool is_in_place =
      receives && coll::can_be_plain_in_place(Kind) && given.send.data == MPI_IN_PLACE;
  if (!has_plain_buffers<Kind>(given, sends && !is_in_place, receives, group.rank() * bytes))
    return declined;

  const datav::Reduction* reduction = nullptr;
  if constexpr (traits(Kind).reduces) {
    const auto builtin = builtin_operator(given.op);
    reduction = builtin ? type->reduction(*builtin) : nullptr;
    if (reduction == nullptr) return declined;
  }
  const coll::PlainCall call{is_in_place ? nullptr : given.send.data,
                             datav::displace(given.receive.data, 0), bytes, given.root, reduction};
  return submit_plain<Kind, How>(shim, communicator, scope, call, handle);
}

}  // namespace copse::pmpi
