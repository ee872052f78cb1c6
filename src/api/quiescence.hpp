#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "api/instance.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::api {

// Termination detection by the four-counter method (Mattern, 1987).
//
// In a round each rank waits until it has nothing queued or pending, and then adds its counts to
// the others'. Ranks count at different times, so one round can balance while a handler sends
// behind it. But if two rounds agree, no rank did anything between its two counts, and the counts
// were all true at one moment.
class Quiescence : Immovable {
 public:
  // Construct it before any rank of the group may send. No communicator may use `context`.
  Quiescence(Instance& instance, std::shared_ptr<const coll::Group> group, std::uint64_t context);

  // Collective. Returns once no rank has work left, and no message is in flight. `awaited` is
  // Instance::collectives or Instance::promises, which must fall to 0 too.
  void wait(const std::atomic<std::uint64_t>& awaited);

  // Not collective. Waits for all work of this rank's that can end without a call on another rank.
  void drain();

 private:
  struct Totals {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t ever_queued = 0;

    bool operator==(const Totals&) const = default;
  };

  // Empty while this rank has work.
  std::optional<Totals> count();
  Totals sum(const Totals& own);
  void exit_barrier();

  Instance& instance_;
  runtime::Dispatcher dispatcher_;
  p2p::Endpoint::Counters start_;  // a shared endpoint may have served earlier instances
};

}  // namespace copse::api
