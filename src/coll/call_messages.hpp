#pragma once

#include <bit>
#include <cstdint>

#include "coll/collective.hpp"
#include "coll/route.hpp"

namespace copse::coll {

// What all messages of one call have in common.
class CallMessages {
 public:
  // `route` outlives this object.
  CallMessages(const Collective& call, const Route& route)
      : route_(route), has_spare_room_(route.is_lenient && tells_lengths(call.op)) {
    const bool has_common_length = traits(call.op).shape != Shape::unknown && !has_spare_room_;
    signature_ = static_cast<std::uint32_t>(
        mix(mix(index(call.op), call.signature()), has_common_length ? call.bytes : 0));
  }

  // Fills in all of a transfer but its data. `peer` is a rank of the communicator.
  void address(p2p::Transfer& transfer, int peer, int round) const {
    transfer.peer = route_.members[peer];
    transfer.tag = route_.tag(round);
    transfer.listener = route_.listener;
    transfer.signature = signature_;
    transfer.has_spare_room = has_spare_room_;
  }

  // Both need no transfer. Each does all if that takes no waiting, and otherwise nothing.
  bool send_at_once(int peer, int round, const datav::View& data) const {
    return route_.router.send_at_once(route_.members[peer], route_.tag(round), signature_, data);
  }
  bool receive_at_once(int peer, int round, const datav::View& data) const {
    return route_.router.receive_at_once(route_.members[peer], route_.tag(round), signature_, data);
  }

  // Counts a turn in which nothing has moved. True if it is time to search for a rank that is in
  // another call: after some hundred microseconds, so that calls in good order never pay for that.
  bool has_waited_long() {
    ++idle_turns_;
    return idle_turns_ >= 1024 && std::has_single_bit(idle_turns_);
  }
  void require_same_call() const { route_.router.require_same_call(route_.tag(0), signature_); }

 private:
  const Route& route_;
  bool has_spare_room_;
  std::uint32_t signature_;
  std::uint64_t idle_turns_ = 0;
};

}  // namespace copse::coll
