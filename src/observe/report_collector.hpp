#pragma once

#include <functional>
#include <string>

#include "base/immovable.hpp"
#include "observe/observer.hpp"
#include "trees/knomial.hpp"

namespace copse::observe {

// Brings what the ranks have observed to rank 0, over links that a subclass provides. Every
// function is collective over the job.
class ReportCollector : Immovable {
 public:
  // Writes the profile and the trace, if the settings ask for them. `own` is this rank's report.
  void publish(const Observer& observer, const Settings& settings, profile::Report own) const;

  // Rank 0 gets the sum of all ranks' reports.
  profile::Report merge(profile::Report report) const;

 protected:
  ReportCollector(int rank, int ranks) : rank_(rank), ranks_(ranks) {}
  ~ReportCollector() = default;

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }

 private:
  virtual void send(int rank, const std::string& text) const = 0;
  virtual std::string receive(int rank) const = 0;

  trees::Knomial tree() const { return trees::Knomial::binomial(ranks_, 0); }
  // On rank 0, `take` gets each rank's text in turn.
  void collect(const std::string& own,
               const std::function<void(int rank, const std::string& text)>& take) const;
  // Broadcasts rank 0's value.
  bool share(bool value) const;

  int rank_;
  int ranks_;
};

}  // namespace copse::observe
