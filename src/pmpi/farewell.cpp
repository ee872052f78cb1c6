#include "pmpi/farewell.hpp"

#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <string>
#include <thread>

#include "pmpi/errors.hpp"
#include "pmpi/host.hpp"

namespace copse::pmpi {
namespace {

int ask_world(int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  check(question(MPI_COMM_WORLD, &answer));
  return answer;
}

bool is_tcp_connection(const std::filesystem::directory_entry& entry) {
  const int descriptor = std::stoi(entry.path().filename());
  int protocol = 0;
  socklen_t protocol_bytes = sizeof protocol;
  sockaddr peer{};
  socklen_t peer_bytes = sizeof peer;
  return getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &protocol_bytes) == 0 &&
         protocol == IPPROTO_TCP && getpeername(descriptor, &peer, &peer_bytes) == 0;
}

// UCX does not tell which transports it has taken, but by now it has connected to several ranks.
bool may_use_ucx_over_tcp() {
  std::error_code unreadable;
  return dlsym(RTLD_DEFAULT, "ucp_worker_progress") != nullptr &&
         std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/fd", unreadable),
                             is_tcp_connection);
}

}  // namespace

// Open MPI keeps answering until all ranks have closed their connections.
bool Farewell::must_settle(const p2p::Bootstrap& bootstrap) {
  if (is_open_mpi) return false;
  const char own = may_use_ucx_over_tcp() ? 1 : 0;
  return std::ranges::count(bootstrap.allgather(own), 1) > 0;
}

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
