#pragma once

#include <mpi.h>

#include <memory>
#include <mutex>
#include <span>

#include "base/clock.hpp"
#include "base/immovable.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/transport.hpp"
#include "pmpi/roll_call.hpp"

namespace copse::pmpi {

// Whether MPI_Init has given this process that level.
bool has_thread_multiple();

// Lets requests of the MPI's move, as MPI_Testall does, but completes none of them.
int poll_requests(std::span<MPI_Request> requests);

// The MPI as the host of copse's runtime. It exists while the MPI is running. Thread-safe.
class Host : Immovable {
 public:
  // Collective, after the roll call: one constructor of a communicator. `world` and `self` have the
  // ranks of MPI_COMM_WORLD and MPI_COMM_SELF, and may be freed afterwards.
  Host(const JobFacts& facts, MPI_Comm world, MPI_Comm self);
  ~Host();

  const JobFacts& facts() const { return facts_; }
  // copse's own, with the ranks of MPI_COMM_WORLD. So its messages can never match the program's.
  MPI_Comm comm() const { return comm_; }

  // Its `idle` keeps the MPI's own traffic moving.
  const p2p::Bootstrap& bootstrap() const { return bootstrap_; }
  // Null if libfabric is to connect the nodes. All ranks choose alike.
  std::unique_ptr<p2p::HostTransport> make_transport(const Settings& settings);

  // Whether the MPI on this rank may hang in MPI_Finalize without Finalization::settle.
  bool may_hang_at_end() const { return may_hang_at_end_; }
  // The destructor will sleep for so long, after its last call to the MPI.
  void pause_at_end(Seconds pause) { final_pause_ = pause; }

  // What the MPI thinks of an argument. Asking reaches none of the program's error handlers.
  bool accepts_datatype(MPI_Datatype type) const;
  bool accepts_operator(MPI_Op op, MPI_Datatype type);
  // Whether it refuses one buffer as both input and output. Some MPIs take that as in-place.
  bool refuses_aliases() const { return refuses_aliases_; }
  // The same for an alltoallv or alltoallw whose two sides also have one array of counts.
  bool refuses_uneven_aliases() const { return refuses_uneven_aliases_; }

 private:
  p2p::Bootstrap make_bootstrap() const;

  JobFacts facts_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  bool has_left_messages_ = false;
  int highest_tag_ = 0;
  p2p::Bootstrap bootstrap_;
  bool may_hang_at_end_ = false;
  Seconds final_pause_{};
  MPI_Request endless_ = MPI_REQUEST_NULL;
  MPI_Comm quiet_ = MPI_COMM_NULL;  // this rank alone, with errors returned
  std::mutex quiet_mutex_;          // for collectives on it
  bool refuses_aliases_ = true;
  bool refuses_uneven_aliases_ = true;
};

}  // namespace copse::pmpi
