#include "pmpi/finalization.hpp"

#include <mpi.h>

#include <algorithm>

#include "base/machine.hpp"
#include "copse/ring.hpp"
#include "pmpi/abi.hpp"
#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

// Below those of the MpiTransport.
constexpr int report_tag = 0;
constexpr int settling_tag = 1;

constexpr double shortest_pause_seconds = 0.01;
constexpr double longest_pause_seconds = 0.2;

struct Settling {
  static Settling combine(Settling a, Settling b) {
    return {std::max(a.queued_seconds, b.queued_seconds), a.is_needed | b.is_needed};
  }

  double queued_seconds = 0;  // for which a rank has been ready to run, but has had no core
  std::int64_t is_needed = 0;
};

}  // namespace

Finalization::Finalization(Host& host)
    : ReportCollector(host.bootstrap().rank, host.bootstrap().ranks),
      host_(host),
      queued_seconds_at_start_(queued_seconds()) {}

// Of a long job, only an average stretch of twice the longest pause counts.
double Finalization::usual_queued_seconds() const {
  const double share = 2 * longest_pause_seconds / Seconds(Clock::now() - start_).count();
  return (queued_seconds() - queued_seconds_at_start_) * std::min(share, 1.0);
}

void Finalization::send(int rank, const std::string& text) const {
  check(PMPI_Send(text.data(), static_cast<int>(text.size()), MPI_BYTE, rank, report_tag,
                  host_.comm()));
}

std::string Finalization::receive(int rank) const {
  MPI_Status status{};
  int bytes = 0;
  check(PMPI_Probe(rank, report_tag, host_.comm(), &status));
  check(PMPI_Get_count(&status, MPI_BYTE, &bytes));
  std::string text(bytes, '\0');
  check(PMPI_Recv(text.data(), bytes, MPI_BYTE, rank, report_tag, host_.comm(), MPI_STATUS_IGNORE));
  return text;
}

// Over UCX's TCP, MPICH's MPI_Finalize waits for an answer from every rank that this one has sent
// to, but stops answering once it has its own. It is sure to end only if traffic went both ways and
// all ranks ask before any answers. So this mirrors the distances that copse's own collectives of
// the MPI's have taken, which is also a barrier, and the pause lasts until the slowest rank has
// left that. A rank can be slow only for want of a core, so the pause grows with the longest such
// wait.
void Finalization::settle() const {
  if (!Abi::may_hang_over_ucx_tcp) return;
  const Settling job = host_.bootstrap().allreduce(
      Settling{usual_queued_seconds(), host_.may_hang_at_end() ? 1 : 0});
  if (job.is_needed == 0) return;
  const Ring ring{ranks(), rank()};
  for (std::int64_t distance = 1; distance < ranks(); distance *= 2) {
    for (const std::int64_t way : {distance, -distance}) {
      check(PMPI_Sendrecv(nullptr, 0, MPI_BYTE, ring.ahead(way), settling_tag, nullptr, 0, MPI_BYTE,
                          ring.behind(way), settling_tag, host_.comm(), MPI_STATUS_IGNORE));
    }
  }
  host_.pause_at_end(
      Seconds(std::min(shortest_pause_seconds + job.queued_seconds, longest_pause_seconds)));
}

}  // namespace copse::pmpi
