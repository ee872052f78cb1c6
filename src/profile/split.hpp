// The parts into which a run's time is split: computing, collectives and the other classes of
// calls.
#pragma once

#include <string_view>
#include <vector>

#include "copse/profile.hpp"
#include "profile/call_class.hpp"

namespace copse::profile {

double seconds_in(const Rank& rank, CallClass call_class);
double mpi_seconds(const Rank& rank);
// Calls are summed over threads, and may leave none.
double computing_seconds(const Rank& rank);
// Computing and I/O: the time in which a rank does its own work, while others may wait for it.
double busy_seconds(const Rank& rank);

// Summed over ranks: the waiting that has been measured in collectives, and that for busier ranks.
double waiting_seconds(const Report& report);

// By how much the run could get shorter at most, if collectives took no time but their waiting.
double most_gain_seconds(const Report& report);

// One part of the ranks' time.
struct Share {
  const char* key;                // as a class of calls has
  const char* words;              // for people
  std::vector<double> seconds{};  // for each of the report's ranks

  double sum_seconds() const;
};
// Computing, collectives, and each class that any rank has called.
std::vector<Share> split_time(const Report& report);

}  // namespace copse::profile
