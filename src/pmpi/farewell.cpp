#include "pmpi/farewell.hpp"

#include <dlfcn.h>

#include <chrono>
#include <string>
#include <thread>

#include "pmpi/errors.hpp"
#include "profile/file.hpp"
#include "profile/report.hpp"

namespace copse::pmpi {

Farewell::Farewell() {
  check(PMPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm_));  // a duplicate would copy the attributes
  check(PMPI_Comm_rank(comm_, &rank_));
  check(PMPI_Comm_size(comm_, &ranks_));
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

// Up a tree, so that no rank holds more than two reports.
profile::Report Farewell::merge(profile::Report report) const {
  report =
      profile::from_json(to_json(report));  // names that are no UTF-8 change alike on all ranks
  tree().for_each_child(
      rank_, [&](int child) { profile::merge(report, profile::from_json(receive(child))); });
  if (rank_ != 0) send(tree().parent(rank_), to_json(report));
  return report;
}

// Up the same tree, because settle() knows only its distances. A subtree is a run of ranks.
void Farewell::collect(const std::string& own,
                       const std::function<void(int, const std::string&)>& take) const {
  const auto pass = [&](int rank, const std::string& text) {
    rank_ == 0 ? take(rank, text) : send(tree().parent(rank_), text);
  };
  pass(rank_, own);
  for (int child = rank_ + 1, rank = child; rank < rank_ + tree().weight(rank_); ++rank) {
    if (tree().parent(rank) == rank_) child = rank;
    pass(rank, receive(child));
  }
}

bool Farewell::share(bool value) const {
  if (rank_ != 0) value = receive(tree().parent(rank_)) == "yes";
  tree().for_each_child(rank_, [&](int child) { send(child, value ? "yes" : "no"); });
  return value;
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
