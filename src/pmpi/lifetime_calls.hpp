// The calls that decide when the shim, and its record of a communicator, begin and end.
#pragma once

#include <mpi.h>

#include <optional>
#include <tuple>

#include "pmpi/errors.hpp"
#include "pmpi/lifetime.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

int init(auto next, auto... given) {
  const int code = next(given...);
  lifetime::after_init();
  return code;
}

// In these three a failure of copse's is only printed, since there is no communicator to raise it
// on.

int finalize(auto next) {
  guarded(lifetime::before_finalize);
  const int code = next();
  guarded(lifetime::after_finalize);
  return code;
}

int open_session(auto next, auto... given) {
  Sessions::note_use();
  const int code = next(given...);
  if (code == MPI_SUCCESS) guarded(lifetime::after_session_init);
  return code;
}

int close_session(auto next, void* session) {
  guarded(lifetime::before_session_finalize);
  return next(session);
}

// The result is the last argument.
int create_from_group(auto next, auto... given) {
  const int code = next(given...);
  if (code != MPI_SUCCESS) return code;
  const MPI_Comm comm = *std::get<sizeof...(given) - 1>(std::tuple(given...));
  const Failure failure = guarded([&] { lifetime::after_create_from_group(comm); });
  return failure ? failure.raise(comm) : MPI_SUCCESS;
}

int set_attribute(auto next, MPI_Comm comm, int key, void* value) {
  const Failure failure = guarded([&] { Shim::precede_attribute(comm); });
  return failure ? failure.raise(comm) : next(comm, key, value);
}

int free_communicator(auto next, MPI_Comm* comm) {
  Shim* const shim = Shim::current();
  if (shim == nullptr || comm == nullptr || *comm == MPI_COMM_NULL) return next(comm);
  std::optional<Communicators::Freeing> freeing;
  const Failure failure = guarded([&] { freeing.emplace(shim->communicators(), *comm); });
  return failure ? failure.raise(*comm) : next(comm);
}

}  // namespace copse::pmpi
