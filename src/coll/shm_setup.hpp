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

// How a communicator comes by its channel: every member claims one of its first `shared segments`
// and tells the others which. If one has none, all let go. It is a collective, advanced like any
// other.
class ShmSetup : Immovable {
 public:
  static constexpr bool uses_messages = true;

  ShmSetup(shm::SegmentPool& pool, int segments, std::shared_ptr<const Group> group,
           const Route& route, WorkspacePool& workspaces);

  Progress advance();
  Doorbell& doorbell() const { return doorbell_; }

  // `not_yet` until the set-up is over. Any thread may ask, and then sees the channel open.
  ShmState outcome() const { return outcome_.load(std::memory_order_acquire); }

  // Collectives may queue for it at once, but get their turn only if the set-up succeeds.
  shm::Channel& channel() { return channel_; }

 private:
  ShmState conclude();

  shm::SegmentPool& pool_;
  std::shared_ptr<const Group> group_;  // which the route points to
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
