// The calls that decide when copse's job, and its counterpart of a communicator, begin and end.
#pragma once

#include <mpi.h>

#include <optional>

#include "pmpi/constructor_calls.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/job.hpp"
#include "pmpi/sessions.hpp"

namespace copse::pmpi {

template <class... Given>
int init(int (*next)(Given...), Given... given) {
  const int code = next(given...);
  Job::start();
  return code;
}

template <class... Given>
void init_in_fortran(void (*next)(Given...), Given... given) {
  next(given...);
  Job::start();
}

template <class Code, class... Given>
Code open_session(Code (*next)(Given...), Given... given) {
  Sessions::note_use();
  return next(given...);
}

inline int set_attribute(int (*next)(MPI_Comm, int, void*), MPI_Comm comm, int key, void* value) {
  const Failure failure = guarded([&] { Job::precede_attribute(comm); });
  return failure ? failure.raise(comm) : next(comm, key, value);
}

inline int free_communicator(int (*next)(MPI_Comm*), MPI_Comm* comm) {
  Job* const job = Job::current();
  if (job == nullptr || comm == nullptr || *comm == MPI_COMM_NULL) return next(comm);
  std::optional<Communicators::Freeing> freeing;
  const Failure failure = guarded([&] { freeing.emplace(job->communicators(), *comm); });
  return failure ? failure.raise(*comm) : next(comm);
}

}  // namespace copse::pmpi
