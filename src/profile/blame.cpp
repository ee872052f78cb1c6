#include "profile/blame.hpp"

#include <algorithm>

#include "profile/report.hpp"
#include "profile/split.hpp"

namespace copse::profile {
namespace {

double seconds_outside(const Rank& rank) { return rank.run_seconds - mpi_seconds(rank); }

// Some rank always comes last, so a rank is blamed only for a delay that matters, that is well
// above its share, and that is either frequent or too long to be system noise.
bool stands_out(const Block& block, double run_seconds) {
  const double ranks = block.mean_participants();
  const double least_share = 0.25 + 1 / ranks;
  const double lateness = lateness_seconds(block);
  const auto times_last = static_cast<double>(block.last_calls);
  const double calls_per_rank =
      static_cast<double>(block.compared_calls) / std::max<double>(ranks, block.ranks);
  const bool is_habit = times_last >= std::max(5.0, least_share * calls_per_rank) &&
                        lateness >= std::max(0.02, 0.02 * run_seconds);
  const bool is_long = lateness >= std::max(0.25, 0.1 * run_seconds);
  return block.last_delay_seconds >= least_share * block.wait_seconds &&
         lateness >= 5e-6 * times_last && (is_habit || is_long);
}

// Among ranks that share cores, the scheduler may let the same one go last every time.
bool lacked_a_core(const Report& report, const Block& block, double mean_seconds_outside) {
  const auto rank = std::ranges::lower_bound(report.by_rank, block.last_rank, {}, &Rank::rank);
  if (rank == report.by_rank.end() || rank->rank != block.last_rank) return false;
  const auto ranks = static_cast<double>(report.by_rank.size());
  const double beyond_others =
      (seconds_outside(*rank) - mean_seconds_outside) * ranks / std::max(ranks - 1, 1.0);
  const double half = lateness_seconds(block) / 2;
  return rank->queued_share * rank->run_seconds >= half &&
         beyond_others < std::max(half, rank->queued_share * rank->run_seconds);
}

}  // namespace

void blame(Report& report) {
  const double seconds = run_seconds(report);
  const double outside = mean_over_ranks(report, seconds_outside);
  for (Table* const table : {&report.operations, &report.blocks, &report.sites, &report.stacks}) {
    for (auto& [key, block] : *table) {
      const bool is_late = block.last_calls > 0 && block.mean_participants() > 1 &&
                           stands_out(block, seconds) && !lacked_a_core(report, block, outside);
      block.late_rank = is_late ? std::optional(block.last_rank) : std::nullopt;
    }
  }
}

}  // namespace copse::profile
