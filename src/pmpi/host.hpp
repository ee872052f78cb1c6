#pragma once

#include <mpi.h>

#include <mutex>

#include "base/pinned.hpp"
#include "p2p/bootstrap.hpp"

namespace copse::pmpi {

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

// The MPI as the runtime that hosts the engine. It exists while the MPI is running. Thread-safe.
class Host : Pinned {
 public:
  Host();
  ~Host();

  // Over MPI_COMM_WORLD. Its `idle` keeps the MPI's own traffic moving.
  p2p::Bootstrap bootstrap() const;

  // What the MPI thinks of an argument. Asking reaches none of the program's error handlers.
  bool accepts_datatype(MPI_Datatype type) const;
  bool accepts_operator(MPI_Op op, MPI_Datatype type);
  // Whether it refuses one buffer as both input and output. Some MPIs take that as in-place.
  bool refuses_aliases() const { return refuses_aliases_; }
  // The same for an alltoallv or alltoallw whose two sides also have one array of counts.
  bool refuses_uneven_aliases() const { return refuses_uneven_aliases_; }

  // For a program that has left the MPI no other. Nothing may be asked afterwards.
  void free_communicator();

 private:
  MPI_Request endless_ = MPI_REQUEST_NULL;
  MPI_Comm quiet_ = MPI_COMM_NULL;  // this rank alone, with errors returned
  std::mutex quiet_mutex_;          // for collectives on it
  bool refuses_aliases_ = true;
  bool refuses_uneven_aliases_ = true;
};

}  // namespace copse::pmpi
