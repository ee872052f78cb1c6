#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "api/instance.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::api {

// Finds out when a runtime has fallen quiet, by counting twice (Mattern, 1987).
//
// In a round each rank waits until it has nothing queued or pending, and then adds its counts to
// the others'. Ranks count at different times, so one round can balance while a handler sends
// behind it. But if two rounds agree, no rank did anything between its two counts, and the counts
// were all true at one moment.
class Quiescence : Immovable {
 public:
  // Before any rank of the group may send. No other communicator has this `context`.
  Quiescence(Instance& instance, std::shared_ptr<const coll::Group> group, std::uint64_t context);

  // Collective. `awaited` is one of the instance's counts, which must fall to 0 too.
  void wait(const std::atomic<std::uint64_t>& awaited);

  // Local: until all that this rank has begun and can end by itself has ended.
  void drain();

 private:
  struct Tally {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t ever_queued = 0;

    bool operator==(const Tally&) const = default;
  };

  // Empty while this rank has work.
  std::optional<Tally> count();
  Tally sum(const Tally& own);
  void part();

  Instance& instance_;
  runtime::Dispatcher dispatcher_;
  p2p::Endpoint::Counters start_;  // an endpoint may have served other runtimes
};

}  // namespace copse::api
