#pragma once

#include <string>

#include "base/clock.hpp"
#include "observe/report_collector.hpp"
#include "pmpi/host.hpp"

namespace copse::pmpi {

// The last things that copse says through the MPI. All of it is collective over the job.
class Finalization final : public observe::ReportCollector {
 public:
  // Local. It is made when copse starts, and `host` outlives it.
  explicit Finalization(Host& host);

  // Lets the MPI close its TCP connections, where it could not do so by itself. Only the host's
  // destructor may make the MPI progress afterwards.
  void settle() const;

 private:
  void send(int rank, const std::string& text) const override;
  std::string receive(int rank) const override;

  double usual_queued_seconds() const;

  Host& host_;
  Clock::time_point start_ = Clock::now();
  double queued_seconds_at_start_;
};

}  // namespace copse::pmpi
