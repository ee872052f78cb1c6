#include "profile/imbalance.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "profile/report.hpp"
#include "profile/split.hpp"

namespace copse::profile {
namespace {

// A rank needs another if it has spent this share of its blocked time on that one.
constexpr double least_need = 0.01;
// Ranks count as late together with the busiest if they are within this share of its lead.
constexpr double lead_tolerance = 0.25;

double blocked_seconds(const Rank& rank) {
  double sum = 0;
  for (const auto& [peer, seconds] : rank.awaited) sum += seconds;
  return sum;
}

// Ranks are named by their positions in the report, which may lack some.
class Imbalance {
 public:
  explicit Imbalance(Report& report) : report_(report), ranks_(report.by_rank) {
    std::ranges::transform(ranks_, busy_.begin(), busy_seconds);
    std::iota(busiest_first_.begin(), busiest_first_.end(), 0);
    std::ranges::stable_sort(busiest_first_, std::greater(), [&](auto i) { return busy_[i]; });
    for (std::size_t i = 0; i < ranks_.size(); ++i) note_needs(i);
  }

  void trace() {
    for (const std::size_t cause : busiest_first_) {
      if (!is_placed_[cause]) settle(cause, find_dependants(cause));
    }
  }

 private:
  using Positions = std::vector<std::size_t>;

  void note_needs(std::size_t i) {
    const double least_seconds = least_need * blocked_seconds(ranks_[i]);
    for (const auto& [peer, seconds] : ranks_[i].awaited) {
      const auto found = std::ranges::lower_bound(ranks_, peer, {}, &Rank::rank);
      if (seconds < least_seconds) continue;
      if (peer == any_rank) needed_by_[busiest_first_.front()].push_back(i);
      if (found != ranks_.end() && found->rank == peer)
        needed_by_[found - ranks_.begin()].push_back(i);
    }
  }

  // `cause`, and the ranks that need it and need no busier one.
  Positions find_dependants(std::size_t cause) {
    Positions group{cause};
    is_placed_[cause] = true;
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (const std::size_t i : needed_by_[group[next]]) {
        if (!is_placed_[i]) group.push_back(i);
        is_placed_[i] = true;
      }
    }
    return group;
  }

  void settle(std::size_t cause, Positions group) {
    double waited = 0;
    double longest = 0;
    for (const std::size_t i : group) {
      Rank& rank = ranks_[i];
      const double unexplained = busy_[cause] - busy_[i] - total(rank).wait_seconds;
      rank.imbalance_seconds = std::clamp(unexplained, 0.0, blocked_seconds(rank));
      waited += rank.imbalance_seconds;
      longest = std::max(longest, rank.imbalance_seconds);
    }
    if (waited == 0) return;
    const std::size_t members = group.size();
    std::erase_if(group,
                  [&](auto i) { return busy_[cause] - busy_[i] > lead_tolerance * longest; });
    const bool is_late = 2 * group.size() <= members &&
                         matters(waited, members, members - group.size()) &&
                         !has_lacked_a_core(ranks_[cause], longest);
    for (const std::size_t i : group) {
      ranks_[i].caused_seconds = waited / static_cast<double>(group.size());
      ranks_[i].is_late = is_late;
    }
  }

  // Some rank is always the busiest, and a core whose other hardware thread is in use can take 1.7
  // times as long as one that is alone. The fewer ranks there are, the less one stands out by that.
  bool matters(double waited, std::size_t members, std::size_t waiters) const {
    const double least_lead = 0.1 + 0.6 / static_cast<double>(members);
    return waited / static_cast<double>(waiters) >=
               std::max(0.02, least_lead * run_seconds(report_)) &&
           waited >= 0.05 * rank_seconds(report_);
  }

  // Ranks that share cores all queue for one, so only what a rank has queued beyond them counts.
  bool has_lacked_a_core(const Rank& rank, double lead_seconds) const {
    const double beyond = rank.queued_share - mean_over_ranks(report_, &Rank::queued_share);
    return beyond * rank.run_seconds >= lead_seconds / 4;
  }

  const Report& report_;
  std::vector<Rank>& ranks_;
  std::vector<double> busy_ = std::vector<double>(ranks_.size());
  Positions busiest_first_ = Positions(ranks_.size());
  std::vector<Positions> needed_by_ = std::vector<Positions>(ranks_.size());
  std::vector<bool> is_placed_ = std::vector<bool>(ranks_.size());
};

}  // namespace

// Without all MPI time, a rank that waits for a message would count as busy.
void trace_imbalance(Report& report) {
  if (report.has_all_mpi_time() && report.unseen.empty()) Imbalance(report).trace();
}

}  // namespace copse::profile
