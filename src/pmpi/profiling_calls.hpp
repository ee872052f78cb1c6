// The calls that copse only listens to, for its profile.
#pragma once

#include <mpi.h>

#include <array>

#include "pmpi/errors.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

int control(auto next, int level, auto... rest) {
  Shim* const shim = Shim::current();
  if (shim != nullptr && (level == 0 || level == 1)) shim->observer().pause(level == 0);
  if (shim != nullptr && level == 2) shim->observer().save();
  return next(level, rest...);
}

int abort_job(auto next, MPI_Comm comm, int status) {
  if (Shim* const shim = Shim::current()) shim->observer().save_before_abort();
  return next(comm, status);
}

// The name is read back, because the MPI cuts it to its length.
int set_name(auto next, MPI_Comm comm, const char* name) {
  const int code = next(comm, name);
  Shim* const shim = Shim::current();
  if (code != MPI_SUCCESS || shim == nullptr) return code;
  guarded([&] {
    std::array<char, MPI_MAX_OBJECT_NAME> kept{};
    int length = 0;
    check(PMPI_Comm_get_name(comm, kept.data(), &length));
    shim->communicators().find(comm).log().rename(kept.data());
  });
  return code;
}

}  // namespace copse::pmpi
