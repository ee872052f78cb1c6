#pragma once

#include <string>
#include <vector>

#include "observe/call_tracker.hpp"
#include "observe/thread_log.hpp"

namespace copse::observe {

// What a rank is doing, as another thread sees it.
struct Activity {
  // The MPI calls that are under way and are no collectives.
  std::vector<ThreadCall> other_calls() const {
    return threads != nullptr ? threads->current_calls() : std::vector<ThreadCall>();
  }

  // "in barrier on world at solve (cg.c:41)", or what it has done last.
  std::string describe() const;
  // "recv from rank 1 with tag 7 on world at solve (cg.c:41)".
  std::string describe(const ThreadCall& call) const;

  const CallTrackers& trackers;
  const ThreadLogs* threads = nullptr;  // null unless all MPI calls are followed
};

}  // namespace copse::observe
