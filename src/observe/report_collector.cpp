#include "observe/report_collector.hpp"

#include <utility>

#include "profile/file.hpp"
#include "profile/report.hpp"

namespace copse::observe {

void ReportCollector::publish(const Observer& observer, const Settings& settings,
                              profile::Report own) const {
  if (settings.profiling) {
    profile::Report all = merge(std::move(own));
    if (share(rank_ == 0 && observer.publish(std::move(all)))) observer.remove_part();
  }
  if (!settings.trace_path.empty()) {
    profile::TraceFile trace;
    collect(observer.own_timeline(),
            [&](int rank, const std::string& timeline) { trace.add(rank, timeline); });
    if (rank_ == 0) observer.publish(trace);
  }
}

// Reports go up a tree, so that no rank holds more than two reports.
profile::Report ReportCollector::merge(profile::Report report) const {
  report =
      profile::from_json(to_json(report));  // names that are no UTF-8 change alike on all ranks
  tree().for_each_child(
      rank_, [&](int child) { profile::merge(report, profile::from_json(receive(child))); });
  if (rank_ != 0) send(tree().parent(rank_), to_json(report));
  return report;
}

// Texts go up the same tree as reports, because the shim evens out the traffic only between ranks
// at that tree's distances. A subtree is a run of ranks.
void ReportCollector::collect(const std::string& own,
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

bool ReportCollector::share(bool value) const {
  if (rank_ != 0) value = receive(tree().parent(rank_)) == "yes";
  tree().for_each_child(rank_, [&](int child) { send(child, value ? "yes" : "no"); });
  return value;
}

}  // namespace copse::observe
