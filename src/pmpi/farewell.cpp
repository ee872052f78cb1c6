#include "pmpi/farewell.hpp"

#include <dlfcn.h>

#include <chrono>
#include <string>
#include <thread>

#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

int ask_world(int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  check(question(MPI_COMM_WORLD, &answer));
  return answer;
}

}  // namespace

Farewell::Farewell() : Closing(ask_world(PMPI_Comm_rank), ask_world(PMPI_Comm_size)) {
  check(PMPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm_));  // a duplicate would copy the attributes
}

void Farewell::send(int rank, const std::string& text) const {
  check(PMPI_Send(text.data(), static_cast<int>(text.size()), MPI_BYTE, rank, 0, comm_));
}

std::string Farewell::receive(int rank) const {
  MPI_Status status{};
  int bytes = 0;
  check(PMPI_Probe(rank, 0, comm_, &status));
  check(PMPI_Get_count(&status, MPI_BYTE, &bytes));
  std::string text(bytes, '\0');
  check(PMPI_Recv(text.data(), bytes, MPI_BYTE, rank, 0, comm_, MPI_STATUS_IGNORE));
  return text;
}

// Over UCX's TCP, MPI_Finalize waits for an answer from every rank that this one has sent to, but
// stops answering once it has its own. It is sure to end only if traffic went both ways and all
// ranks ask before any answers. So this mirrors the distances that copse's own use of the MPI has
// taken, which is also a barrier, and then lets the slowest rank leave it.
void Farewell::settle() const {
  if (dlsym(RTLD_DEFAULT, "ucp_worker_progress") == nullptr) return;
  const Ring ring{ranks(), rank()};
  for (std::int64_t distance = 1; distance < ranks(); distance *= 2) {
    for (const std::int64_t way : {distance, -distance}) {
      check(PMPI_Sendrecv(nullptr, 0, MPI_BYTE, ring.ahead(way), 1, nullptr, 0, MPI_BYTE,
                          ring.behind(way), 1, comm_, MPI_STATUS_IGNORE));
    }
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

}  // namespace copse::pmpi
