#pragma once

#include <mpi.h>

#include "base/immovable.hpp"

namespace copse::pmpi {

// A session of copse's own. It keeps the MPI running, and stands in for MPI_COMM_WORLD and
// MPI_COMM_SELF where MPI_Init has not made those. The MPI must have sessions.
class OwnSession : Immovable {
 public:
  // Local.
  OwnSession();
  ~OwnSession();

  // The job's ranks, and whether a communicator has as many.
  MPI_Group world() const { return world_; }
  bool has_size_of(MPI_Comm comm) const;

  // The first is collective over the job. The caller frees both.
  MPI_Comm make_world() const { return make_communicator("mpi://WORLD"); }
  MPI_Comm make_self() const { return make_communicator("mpi://SELF"); }

 private:
  // The back end's header may be older than MPI_Session, but all handles have one size.
  using Handle = MPI_Group;

  MPI_Group make_group(const char* process_set) const;
  MPI_Comm make_communicator(const char* process_set) const;

  Handle session_{};
  MPI_Group world_ = MPI_GROUP_NULL;
};

}  // namespace copse::pmpi
