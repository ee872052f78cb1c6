// For tests that drive the parts of an observer by hand.
#pragma once

#include <functional>
#include <memory>

#include "observe/job.hpp"
#include "support/ranks.hpp"

namespace copse::test {

using GroupPointer = std::shared_ptr<const coll::Group>;

// The ranks share a node, and their runtimes have no watchdog that could take a test's messages.
inline void on_observed_jobs(
    int ranks,
    const std::function<void(const observe::Job& job, const GroupPointer& world)>& body) {
  const Environment without_watchdog{{"COPSE_STALL_SECONDS", "0"}};
  on_runtimes(ranks, without_watchdog, [&](runtime::Runtime& runtime, runtime::Dispatcher& world) {
    const auto wait_until = [&](const std::function<bool()>& is_done) {
      runtime.progress().wait_until(is_done);
    };
    body({runtime.settings(), runtime.bootstrap(), runtime.placement(), runtime.selector(),
          runtime.router(), wait_until},
         world.group());
  });
}

// The same connected ranks, which believe that they run where `placement` says.
inline observe::Job placed_as(const observe::Job& job, const p2p::Placement& placement) {
  return {job.settings, job.bootstrap, placement, job.selector, job.router, job.wait_until};
}

}  // namespace copse::test
