#pragma once

#include <mpi.h>

#include "base/pinned.hpp"
#include "profile/report.hpp"

namespace copse::pmpi {

// The last things that copse says through the MPI, on a communicator of its own. All of it is
// collective over the job.
class Farewell : Pinned {
 public:
  Farewell();
  ~Farewell() { PMPI_Comm_free(&comm_); }

  // Rank 0 gets the sum of all ranks' reports.
  profile::Report merge(profile::Report report) const;

  // Lets the MPI close its connections between machines. Nothing may make it progress afterwards.
  void settle() const;

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 0;
};

}  // namespace copse::pmpi
