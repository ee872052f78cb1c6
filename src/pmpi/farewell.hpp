#pragma once

#include <mpi.h>

#include <functional>
#include <string>

#include "base/pinned.hpp"
#include "copse/profile.hpp"
#include "trees/knomial.hpp"

namespace copse::pmpi {

// The last things that copse says through the MPI, on a communicator of its own. All of it is
// collective over the job.
class Farewell : Pinned {
 public:
  Farewell();
  ~Farewell() { PMPI_Comm_free(&comm_); }

  // Rank 0 gets the sum of all ranks' reports.
  profile::Report merge(profile::Report report) const;

  // On rank 0, `take` gets each rank's text in turn.
  void collect(const std::string& own,
               const std::function<void(int rank, const std::string& text)>& take) const;

  // Rank 0's value.
  bool share(bool value) const;

  // Lets the MPI close its connections between machines. Nothing may make it progress afterwards.
  void settle() const;

 private:
  trees::Knomial tree() const { return trees::Knomial::binomial(ranks_, 0); }
  void send(int rank, const std::string& text) const;
  std::string receive(int rank) const;

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 0;
};

}  // namespace copse::pmpi
