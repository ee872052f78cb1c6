// COPSE_CHECK. Before each call, one allreduce tells whether all ranks mean the same. If not, each
// tells each what it has meant, and the first that has a complaint stops the job.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "observe/call_tracker.hpp"
#include "observe/side_collectives.hpp"

namespace copse::observe {

class Watchdog;

// Of one communicator, and for one thread at a time.
class Check : Immovable {
 public:
  Check(SideCollectives& exchanges, Watchdog& watchdog, std::shared_ptr<const coll::Group> group,
        std::uint64_t context);

  // Unless the call is nonblocking, this returns only once all ranks have agreed.
  // `operator_name` is empty for a call that has none.
  void compare(const CallRecord& call_record, const coll::Collective& call,
               std::string_view operator_name, std::string communicator);

  // After the last call, since a rank that has skipped one comes here. It waits for nobody.
  void finish(std::string communicator);

 private:
  class Hearing;

  std::shared_ptr<Hearing> open_hearing(std::string communicator);

  SideCollectives& exchanges_;
  Watchdog& watchdog_;
  SideCollectives::Address address_;
};

}  // namespace copse::observe
