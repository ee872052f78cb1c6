#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "coll/executor.hpp"
#include "coll/group.hpp"
#include "coll/selector.hpp"
#include "coll/shm/channel.hpp"
#include "coll/shm/segment_pool.hpp"

namespace copse::coll {

// Sets up a communicator's channel: every member claims one of the first `segments` in its pool,
// and tells the others which. If any member has none free, all release theirs. The set-up is a
// collective, and is advanced like any other.
class ShmSetup : Immovable {
 public:
  static constexpr bool uses_messages = true;

  ShmSetup(shm::SegmentPool& pool, int segments, std::shared_ptr<const Group> group,
           const Route& route, WorkspacePool& workspaces);

  Progress advance();
  static bool awaits_other_nodes() { return false; }
  Doorbell& doorbell() const { return doorbell_; }

  // `not_yet` until the set-up is over. Any thread may ask, and then sees the channel open.
  ShmState outcome() const { return outcome_.load(std::memory_order_acquire); }

  // Collectives may queue for the channel at once, but get their turn only if the set-up succeeds.
  shm::Channel& channel() { return channel_; }

 private:
  ShmState conclude();

  shm::SegmentPool& pool_;
  std::shared_ptr<const Group> group_;  // keeps alive what the route points to
  std::span<const int> members_;
  Doorbell& doorbell_;
  int own_;
  std::vector<int> numbers_;
  Collective allgather_;
  std::unique_ptr<Executor> executor_;
  shm::Channel channel_;
  std::atomic<ShmState> outcome_{ShmState::not_yet};
};

}  // namespace copse::coll
