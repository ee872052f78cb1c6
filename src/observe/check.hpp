// COPSE_CHECK. Before each call, one allreduce tells whether all ranks make the same call. If not,
// they exchange descriptions of their calls, and the lowest rank that finds a mismatch stops the
// job.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "observe/call_tracker.hpp"
#include "observe/side_collectives.hpp"

namespace copse::observe {

class Watchdog;

// Checks the calls of one communicator. For one thread at a time.
class Check : Immovable {
 public:
  Check(SideCollectives& side_collectives, Watchdog& watchdog,
        std::shared_ptr<const coll::Group> group, std::uint64_t context);

  // Unless the call is nonblocking, this returns only once all ranks have agreed.
  // `operator_name` is empty for a call that has none.
  void compare(const CallRecord& record, const coll::Collective& call,
               std::string_view operator_name, std::string communicator);

  // Compares the end of the communicator as if it were a call, which exposes a rank that has
  // skipped its last one. It waits for no other rank.
  void finish(std::string communicator);

 private:
  class Agreement;

  std::shared_ptr<Agreement> new_agreement(std::string communicator);

  SideCollectives& side_collectives_;
  Watchdog& watchdog_;
  SideCollectives::Address address_;
};

}  // namespace copse::observe
