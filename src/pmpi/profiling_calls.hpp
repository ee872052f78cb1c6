// The calls that copse only listens to, for its profile.
#pragma once

#include <mpi.h>

#include <array>

#include "pmpi/arguments.hpp"
#include "pmpi/job.hpp"

namespace copse::pmpi {

inline void control_profile(int level) {
  Job* const job = Job::current();
  if (job != nullptr && (level == 0 || level == 1)) job->observer().pause(level == 0);
  if (job != nullptr && level == 2) job->observer().save();
}

inline void precede_abort() {
  if (Job* const job = Job::current()) job->observer().save_before_abort();
}

// The MPI has cut the name to its length, and has read it in either language.
inline void note_name(MPI_Comm comm) {
  Job* const job = Job::current();
  if (job == nullptr) return;
  guarded([&] {
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    check(PMPI_Comm_get_name(comm, name.data(), &length));
    job->communicators().find(comm).logbook().rename(name.data());
  });
}

// The entry points for C.

// Other tools take further arguments.
inline int control(int (*next)(int, Address, Address, Address), int level, Address a, Address b,
                   Address c) {
  control_profile(level);
  return next(level, a, b, c);
}

inline int abort_job(int (*next)(MPI_Comm, int), MPI_Comm comm, int status) {
  precede_abort();
  return next(comm, status);
}

inline int set_name(int (*next)(MPI_Comm, const char*), MPI_Comm comm, const char* name) {
  const int code = next(comm, name);
  if (code == MPI_SUCCESS) note_name(comm);
  return code;
}

}  // namespace copse::pmpi
