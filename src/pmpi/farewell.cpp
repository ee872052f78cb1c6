#include "pmpi/farewell.hpp"

#include <dlfcn.h>

#include <chrono>
#include <string>
#include <thread>

#include "pmpi/errors.hpp"
#include "trees/knomial.hpp"

namespace copse::pmpi {

Farewell::Farewell() {
  check(PMPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm_));  // a duplicate would copy the attributes
  check(PMPI_Comm_rank(comm_, &rank_));
  check(PMPI_Comm_size(comm_, &ranks_));
}

// Up a tree, so that no rank holds more than two reports.
profile::Report Farewell::merge(profile::Report report) const {
  const auto tree = trees::Knomial::binomial(ranks_, 0);
  tree.for_each_child(rank_, [&](int child) {
    MPI_Status status{};
    int bytes = 0;
    check(PMPI_Probe(child, 0, comm_, &status));
    check(PMPI_Get_count(&status, MPI_BYTE, &bytes));
    std::string message(bytes, '\0');
    check(PMPI_Recv(message.data(), bytes, MPI_BYTE, child, 0, comm_, MPI_STATUS_IGNORE));
    report.merge(profile::deserialise(message));
  });
  if (rank_ != 0) {
    const std::string message = serialise(report);
    check(PMPI_Send(message.data(), static_cast<int>(message.size()), MPI_BYTE, tree.parent(rank_),
                    0, comm_));
  }
  return report;
}

// Over UCX's TCP, MPI_Finalize waits for an answer from every rank that this one has sent to, but
// stops answering once it has its own. It is sure to end only if traffic went both ways and all
// ranks ask before any answers. So this mirrors the distances that copse's own use of the MPI has
// taken, which is also a barrier, and then lets the slowest rank leave it.
void Farewell::settle() const {
  if (dlsym(RTLD_DEFAULT, "ucp_worker_progress") == nullptr) return;
  const Ring ring{ranks_, rank_};
  for (std::int64_t distance = 1; distance < ranks_; distance *= 2) {
    for (const std::int64_t way : {distance, -distance}) {
      check(PMPI_Sendrecv(nullptr, 0, MPI_BYTE, ring.ahead(way), 1, nullptr, 0, MPI_BYTE,
                          ring.behind(way), 1, comm_, MPI_STATUS_IGNORE));
    }
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

}  // namespace copse::pmpi
