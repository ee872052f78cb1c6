#pragma once

#include <mpi.h>

#include <map>
#include <span>
#include <vector>

#include "base/immovable.hpp"
#include "coll/collective.hpp"
#include "pmpi/errors.hpp"
#include "tuning/plan.hpp"

namespace copse::pmpi {

// Has the MPI make the calls that `copse tune` times, among teams of consecutive ranks.
class MpiTeams : Immovable {
 public:
  // Collective.
  MpiTeams(std::span<const tuning::Target> plan, int rank) {
    for (const tuning::Target& target : plan) {
      const auto [team, is_new] = teams_.try_emplace(target.ranks, MPI_COMM_NULL);
      if (is_new) check(PMPI_Comm_split(MPI_COMM_WORLD, rank / target.ranks, rank, &team->second));
    }
  }
  ~MpiTeams() {
    for (auto& [ranks, team] : teams_) PMPI_Comm_free(&team);
  }

  int call(const coll::Collective& call, int ranks) {
    const void* const in = call.input.data();
    void* const out = call.output.data();
    const int n = static_cast<int>(call.bytes / sizeof(double));
    const int root = call.root;
    const auto type = MPI_DOUBLE;
    const auto team = teams_.at(ranks);
    if (!has_equal_blocks(call.op)) describe_blocks(n, ranks);
    const int* const counts = counts_.data();
    const int* const starts = starts_.data();
    // clang-format off
    switch (call.op) {
      case Op::barrier: return PMPI_Barrier(team);
      case Op::bcast: return PMPI_Bcast(out, n, type, root, team);
      case Op::scatter: return PMPI_Scatter(in, n, type, out, n, type, root, team);
      case Op::scatterv: return PMPI_Scatterv(in, counts, starts, type, out, n, type, root, team);
      case Op::gather: return PMPI_Gather(in, n, type, out, n, type, root, team);
      case Op::gatherv: return PMPI_Gatherv(in, n, type, out, counts, starts, type, root, team);
      case Op::allgather: return PMPI_Allgather(in, n, type, out, n, type, team);
      case Op::allgatherv: return PMPI_Allgatherv(in, n, type, out, counts, starts, type, team);
      case Op::alltoall: return PMPI_Alltoall(in, n, type, out, n, type, team);
      case Op::alltoallv: return PMPI_Alltoallv(in, counts, starts, type, out, counts, starts, type, team);
      case Op::alltoallw: return PMPI_Alltoallw(in, counts, offsets_.data(), types_.data(), out, counts, offsets_.data(), types_.data(), team);
      case Op::reduce: return PMPI_Reduce(in, out, n, type, MPI_SUM, root, team);
      case Op::allreduce: return PMPI_Allreduce(in, out, n, type, MPI_SUM, team);
      case Op::reduce_scatter: return PMPI_Reduce_scatter(in, out, counts, type, MPI_SUM, team);
      case Op::reduce_scatter_block: return PMPI_Reduce_scatter_block(in, out, n, type, MPI_SUM, team);
      case Op::scan: return PMPI_Scan(in, out, n, type, MPI_SUM, team);
      case Op::exscan: return PMPI_Exscan(in, out, n, type, MPI_SUM, team);
      default: fail(Fault::argument, "{} cannot be tuned", name(call.op));
    }
    // clang-format on
  }

 private:
  void describe_blocks(int count, int ranks) {
    if (std::ssize(counts_) == ranks && counts_.front() == count) return;
    counts_.assign(ranks, count);
    types_.assign(ranks, MPI_DOUBLE);
    starts_.resize(ranks);
    offsets_.resize(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      starts_[rank] = rank * count;
      offsets_[rank] = starts_[rank] * static_cast<int>(sizeof(double));
    }
  }

  std::map<int, MPI_Comm> teams_;  // by their size
  std::vector<int> counts_;
  std::vector<int> starts_;
  std::vector<int> offsets_;  // in bytes
  std::vector<MPI_Datatype> types_;
};

}  // namespace copse::pmpi
