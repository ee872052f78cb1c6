// The calls that decide when the shim, and its record of a communicator, begin and end.
#pragma once

#include <mpi.h>

#include <optional>

#include "pmpi/errors.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

int init(auto next, auto... given) {
  const int code = next(given...);
  Shim::start();
  return code;
}

int finalize(auto next) {
  if (const Shim* const shim = Shim::current()) shim->prepare_for_finalize();
  return next();
}

int open_session(auto next, auto... given) {
  Sessions::note_use();
  return next(given...);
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
