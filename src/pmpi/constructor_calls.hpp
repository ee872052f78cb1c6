// The calls that make a communicator. The MPI runs them, and copse gives the result its context id.
#pragma once

#include <mpi.h>

#include <tuple>

#include "pmpi/abi.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

// The result is the last argument, or the one before the request.
template <Birth Kind>
int construct(auto next, MPI_Comm parent, auto... rest) {
  Shim* const shim = Shim::current();
  if (shim == nullptr) return next(parent, rest...);
  const MPI_Comm* const child =
      std::get<sizeof...(rest) - (Kind == Birth::pending_duplicate ? 2 : 1)>(std::tuple(rest...));
  // NOLINTNEXTLINE(misc-const-correctness): a callback fills it in
  Communicators::Construction construction(Kind, parent);
  const int code = next(parent, rest...);
  if (code != MPI_SUCCESS) return code;
  const Failure failure = guarded([&] { shim->communicators().note_birth(construction, *child); });
  return failure ? failure.raise(parent) : MPI_SUCCESS;
}

// Open MPI 4.1 and 5.0 send a graph's edges with two fixed tags, and hang if the parent's next
// nonblocking collective has one of those. copse changes how many such calls the MPI has seen, so
// it gives the MPI a parent that has had none.
int construct_distributed_graph(auto next, MPI_Comm parent, auto... rest) {
  if (!Abi::mixes_up_graph_tags || Shim::current() == nullptr)
    return construct<Birth::subset>(next, parent, rest...);
  const auto on_fresh_parent = [&](MPI_Comm, auto...) {
    MPI_Comm fresh = MPI_COMM_NULL;
    if (const int code = PMPI_Comm_split(parent, 0, 0, &fresh); code != MPI_SUCCESS) return code;
    const int code = next(fresh, rest...);
    PMPI_Comm_free(&fresh);
    return code;
  };
  return construct<Birth::subset>(on_fresh_parent, parent, rest...);
}

}  // namespace copse::pmpi
