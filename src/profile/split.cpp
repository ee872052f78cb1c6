#include "profile/split.hpp"

#include <algorithm>
#include <numeric>

#include "profile/report.hpp"

namespace copse::profile {
namespace {

double class_seconds(const Rank& rank, const char* key) {
  const auto found = rank.classes.find(key);
  return found != rank.classes.end() ? found->second : 0;
}

}  // namespace

double seconds_in(const Rank& rank, CallClass call_class) {
  return class_seconds(rank, key_of(call_class));
}

double mpi_seconds(const Rank& rank) {
  double sum = total(rank).seconds;
  for (const auto& [key, seconds] : rank.classes) sum += seconds;
  return sum;
}

double computing_seconds(const Rank& rank) {
  return std::max(rank.run_seconds - mpi_seconds(rank), 0.0);
}

double busy_seconds(const Rank& rank) {
  return computing_seconds(rank) + seconds_in(rank, CallClass::io);
}

double waiting_seconds(const Report& report) {
  double sum = total(report.operations).wait_seconds;
  for (const Rank& rank : report.by_rank) sum += rank.imbalance_seconds;
  return sum;
}

// No rank can save more than it spends in collectives, and the run cannot end before the busiest
// rank has done its own work.
double most_gain_seconds(const Report& report) {
  double most_transfer = 0;
  double most_busy = 0;
  double longest_run = 0;
  for (const Rank& rank : report.by_rank) {
    const Times times = total(rank);
    most_transfer = std::max(most_transfer, times.seconds - times.wait_seconds);
    most_busy = std::max(most_busy, busy_seconds(rank));
    longest_run = std::max(longest_run, rank.run_seconds);
  }
  return std::clamp(longest_run - most_busy, 0.0, most_transfer);
}

double Share::sum_seconds() const { return std::reduce(seconds.begin(), seconds.end()); }

std::vector<Share> split_time(const Report& report) {
  std::vector<Share> shares;
  const auto add_share = [&](const char* key, const char* words, auto seconds_of) {
    Share& share = shares.emplace_back(Share{key, words});
    for (const Rank& rank : report.by_rank) share.seconds.push_back(seconds_of(rank));
  };
  add_share("computing", report.has_all_mpi_time() ? "computing" : "all else", computing_seconds);
  add_share("collectives", "collectives", [](const Rank& rank) { return total(rank).seconds; });
  for (const ClassNames& names : class_names) {
    const auto has_it = [&](const Rank& rank) { return rank.classes.contains(names.key); };
    if (std::ranges::none_of(report.by_rank, has_it)) continue;
    add_share(names.key, names.words,
              [&](const Rank& rank) { return class_seconds(rank, names.key); });
  }
  return shares;
}

}  // namespace copse::profile
