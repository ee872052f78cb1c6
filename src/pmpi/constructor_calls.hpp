// The calls that make a communicator. The MPI runs them, and copse gives the result its identity.
#pragma once

#include <mpi.h>

#include "pmpi/errors.hpp"
#include "pmpi/job.hpp"

namespace copse::pmpi {

int construct(Birth birth, MPI_Comm parent, const MPI_Comm* child, auto call_mpi) {
  Job* const job = Job::current();
  if (job == nullptr) return call_mpi();
  // NOLINTNEXTLINE(misc-const-correctness): a callback fills it in
  Communicators::Construction construction(birth, parent);
  const int code = call_mpi();
  if (code != MPI_SUCCESS) return code;
  const Failure failure = guarded([&] { job->communicators().note_birth(construction, *child); });
  return failure ? failure.raise(parent) : MPI_SUCCESS;
}

template <Birth Kind, class... Given>
struct Constructor {
  static int blocking(int (*next)(MPI_Comm, Given..., MPI_Comm*), MPI_Comm parent, Given... given,
                      MPI_Comm* child) {
    return construct(Kind, parent, child, [=] { return next(parent, given..., child); });
  }

  // Open MPI 4.1 and 5.0 send a graph's edges with two fixed tags, and hang if the parent's next
  // nonblocking collective has one of those. copse changes how many such calls the MPI has seen, so
  // it gives the MPI a parent that has had none.
  static int graph(int (*next)(MPI_Comm, Given..., MPI_Comm*), MPI_Comm parent, Given... given,
                   MPI_Comm* child) {
    return construct(Kind, parent, child, [=] {
      if (!is_open_mpi || Job::current() == nullptr) return next(parent, given..., child);
      MPI_Comm fresh = MPI_COMM_NULL;
      if (const int code = PMPI_Comm_split(parent, 0, 0, &fresh); code != MPI_SUCCESS) return code;
      const int code = next(fresh, given..., child);
      PMPI_Comm_free(&fresh);
      return code;
    });
  }

  static int nonblocking(int (*next)(MPI_Comm, Given..., MPI_Comm*, MPI_Request*), MPI_Comm parent,
                         Given... given, MPI_Comm* child, MPI_Request* request) {
    return construct(Kind, parent, child, [=] { return next(parent, given..., child, request); });
  }
};

}  // namespace copse::pmpi
