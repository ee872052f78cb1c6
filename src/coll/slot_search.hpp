#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "coll/executor.hpp"
#include "coll/selector.hpp"
#include "coll/shm/board_pool.hpp"
#include "coll/shm/channel.hpp"
#include "coll/team.hpp"

namespace copse::coll {

// How a communicator comes by its channel: every member claims one of its first `boards` and tells
// the others which. If one has none, all let go. It is a collective, advanced like any other.
class SlotSearch : Pinned {
 public:
  static constexpr bool uses_messages = true;

  SlotSearch(shm::BoardPool& pool, int boards, std::shared_ptr<const Team> team, const Route& route,
             WorkspacePool& workspaces);

  Progress advance();
  Doorbell& doorbell() const { return doorbell_; }

  // `not_yet` until the search is over. Any thread may ask, and then sees the channel open.
  Slots outcome() const { return outcome_.load(std::memory_order_acquire); }

  // Collectives may queue for it at once, but get their turn only if slots are found.
  shm::Channel& channel() { return channel_; }

 private:
  Slots conclude();

  shm::BoardPool& pool_;
  std::shared_ptr<const Team> team_;  // which the route points to
  std::span<const int> members_;
  Doorbell& doorbell_;
  int own_;
  std::vector<int> numbers_;
  Collective allgather_;
  std::unique_ptr<Executor> executor_;
  shm::Channel channel_;
  std::atomic<Slots> outcome_{Slots::not_yet};
};

}  // namespace copse::coll
