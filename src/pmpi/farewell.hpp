#pragma once

#include <mpi.h>

#include <string>

#include "observe/closing.hpp"
#include "p2p/bootstrap.hpp"

namespace copse::pmpi {

// The last things that copse says through the MPI, on a communicator of its own. All of it is
// collective over the job.
class Farewell final : public observe::Closing {
 public:
  Farewell();
  ~Farewell() { PMPI_Comm_free(&comm_); }

  // Whether the MPI may hang in MPI_Finalize without settle(). Ask before copse opens any socket.
  static bool must_settle(const p2p::Bootstrap& bootstrap);

  // Lets the MPI close its TCP connections. Nothing may make it progress afterwards.
  void settle() const;

 private:
  void send(int rank, const std::string& text) const override;
  std::string receive(int rank) const override;

  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace copse::pmpi
