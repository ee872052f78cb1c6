// The kernel for a few short blocks that go straight to their ranks: the schedules `linear`,
// `pairwise` and `direct`, written out without a window. It sends the same messages as they do, so
// ranks need not agree on whether they use it.
#pragma once

#include <forward_list>

#include "base/immovable.hpp"
#include "coll/call_messages.hpp"
#include "coll/selector.hpp"
#include "coll/work.hpp"

namespace copse::coll {

class Direct : Immovable {
 public:
  static constexpr bool uses_messages = true;

  // Whether the kernel can run a plan on this rank.
  static bool runs(const Plan& plan, int ranks, const Collective& call);

  // Sends blocks for as long as that takes no waiting, and counts them in the plan. The next try
  // and the kernel leave those out. True if all have left.
  static bool send_at_once(const Collective& call, Plan& plan, const Route& route);

  // `call` is not an alltoall in place.
  Direct(const Collective& call, const Plan& plan, const Route& route)
      : call_(call), route_(route), sent_blocks_(plan.sent_blocks) {}

  // Never waits, and does not poll the router.
  Progress advance();

  Doorbell& doorbell() const { return route_.router.doorbell(); }
  Awaited awaited() const { return has_remote_peer_ ? Awaited::network : Awaited::node; }
  static bool needs_polling() { return false; }
  Remaining remaining() const;

 private:
  struct Message {
    p2p::Transfer transfer;
    bool is_receive = false;
  };

  void post_all();
  void post(int peer, int round, const datav::View& block, bool is_receive);
  void copy_own_blocks() const;

  const Collective& call_;
  Route route_;
  CallMessages messages_{call_, route_};
  int sent_blocks_;
  bool has_posted_ = false;
  bool has_remote_peer_ = false;
  std::forward_list<Message, pool::Allocator<Message>> open_;
};

}  // namespace copse::coll
