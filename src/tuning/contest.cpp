#include "tuning/contest.hpp"

#include <algorithm>
#include <numeric>

namespace copse::tuning {
namespace {

// A candidate's ratios: in each round, the defaults' time over its own.
using Ratios = std::vector<double>;

constexpr std::size_t least_rounds = 9;
constexpr std::size_t most_rounds = 41;
// Less than these is within what separate runs of one algorithm differ by (bench/race).
constexpr double least_median_gain = 1.15;
constexpr double least_quartile_gain = 1.05;
// Following a rule has its own cost, most of all for `mpi` (bench/shim).
constexpr double handicap_seconds = 40e-9;

double quantile(Ratios ratios, double share) {
  std::ranges::sort(ratios);
  return ratios[static_cast<std::size_t>(share * static_cast<double>(ratios.size() - 1))];
}

// A first round may pay for memory that is touched for the first time. The second may be bad luck,
// but not by a factor of ten.
bool is_hopeless(const Ratios& ratios) {
  if (ratios.size() < 3) return ratios.size() == 2 && quantile(ratios, 1) < 0.1;
  return quantile(ratios, ratios.size() < least_rounds ? 1 : 0.5) < least_quartile_gain;
}

bool has_won(const Ratios& ratios) {
  return ratios.size() >= least_rounds && quantile(ratios, 0.5) >= least_median_gain &&
         quantile(ratios, 0.25) >= least_quartile_gain;
}

}  // namespace

Contest::Result Contest::run() const {
  std::vector<Ratios> ratios(candidates);
  std::vector<std::size_t> field(candidates - 1);
  std::iota(field.begin(), field.end(), 1);
  const auto run_round = [&] {
    // The defaults run before and after each candidate, and count with their better time.
    double before = time(0);
    for (const std::size_t candidate : field) {
      if (is_overdue()) return false;
      const double own = time(candidate) + handicap_seconds;
      const double after = time(0);
      ratios[candidate].push_back(std::min(before, after) / own);
      before = after;
    }
    return true;
  };
  std::size_t rounds = 0;
  for (; rounds < most_rounds && !field.empty() && run_round(); ++rounds)
    std::erase_if(field, [&](std::size_t candidate) { return is_hopeless(ratios[candidate]); });

  Result result{std::vector<double>(candidates), field.empty() || rounds >= least_rounds};
  for (const std::size_t candidate : field) {
    if (has_won(ratios[candidate])) result.gains[candidate] = quantile(ratios[candidate], 0.5);
  }
  return result;
}

}  // namespace copse::tuning
