#include "pmpi/host.hpp"

#include <memory>

#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

bool test_allgather(void* request) {
  int done = 0;
  check(PMPI_Test(static_cast<MPI_Request*>(request), &done, MPI_STATUS_IGNORE));
  return done != 0;
}

}  // namespace

Host::Host() {
  check(PMPI_Grequest_start([](void*, MPI_Status*) { return MPI_SUCCESS; },
                            [](void*) { return MPI_SUCCESS; },
                            [](void*, int) { return MPI_SUCCESS; }, nullptr, &endless_));
  check(PMPI_Comm_dup(MPI_COMM_SELF, &quiet_));
  check(PMPI_Comm_set_errhandler(quiet_, MPI_ERRORS_RETURN));
  int both = 0;
  refuses_aliases_ = PMPI_Allreduce(&both, &both, 1, MPI_INT, MPI_SUM, quiet_) != MPI_SUCCESS;
  const int one = 1;
  const int zero = 0;
  refuses_uneven_aliases_ = PMPI_Alltoallv(&both, &one, &zero, MPI_INT, &both, &one, &zero, MPI_INT,
                                           quiet_) != MPI_SUCCESS;
}

void Host::free_communicator() {
  if (quiet_ != MPI_COMM_NULL) PMPI_Comm_free(&quiet_);
}

Host::~Host() {
  free_communicator();
  PMPI_Grequest_complete(endless_);
  PMPI_Request_free(&endless_);
}

p2p::Bootstrap Host::bootstrap() const {
  p2p::Bootstrap bootstrap;
  check(PMPI_Comm_rank(MPI_COMM_WORLD, &bootstrap.rank));
  check(PMPI_Comm_size(MPI_COMM_WORLD, &bootstrap.ranks));
  bootstrap.start_allgather = [](std::span<const std::byte> mine, std::span<std::byte> all) {
    auto request = std::make_unique<MPI_Request>();
    const int bytes = static_cast<int>(mine.size());
    check(PMPI_Iallgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, MPI_COMM_WORLD,
                          request.get()));
    return request.release();
  };
  bootstrap.test_allgather = test_allgather;
  bootstrap.free_allgather = [](void* request) { delete static_cast<MPI_Request*>(request); };
  // Asking after a request that never completes is the cheapest call that makes the MPI progress.
  bootstrap.idle = [endless = endless_] {
    int done = 0;
    PMPI_Request_get_status(endless, &done, MPI_STATUS_IGNORE);
  };
  return bootstrap;
}

bool Host::accepts_datatype(MPI_Datatype type) const {
  const int unread = 0;
  return type != MPI_DATATYPE_NULL &&
         PMPI_Send(&unread, 1, type, MPI_PROC_NULL, 0, quiet_) == MPI_SUCCESS;
}

bool Host::accepts_operator(MPI_Op op, MPI_Datatype type) {
  const std::scoped_lock lock(quiet_mutex_);
  int unused = 0;
  return PMPI_Allreduce(MPI_IN_PLACE, &unused, 0, type, op, quiet_) == MPI_SUCCESS;
}

}  // namespace copse::pmpi
