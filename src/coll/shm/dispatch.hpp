// Which state machine runs a call.
#pragma once

#include "coll/shm/brief.hpp"
#include "coll/shm/collect.hpp"
#include "coll/shm/exchange.hpp"
#include "coll/shm/fold.hpp"
#include "coll/shm/pulled_scatter.hpp"
#include "coll/shm/relay.hpp"
#include "coll/shm/spread.hpp"

namespace copse::coll::shm {

inline bool is_brief(const Channel& channel, Op op, std::size_t bytes) {
  return Brief::fits(op, channel.ranks(), bytes) && !RelayedBcast::pays_off(channel, op, bytes) &&
         !RelayedFold::pays_off(channel, op, bytes) && !SlicedFold::pays_off(channel, op, bytes);
}

// For a rank that only sends.
inline bool can_send_at_once(Channel& channel, Op op, std::size_t bytes) {
  return is_brief(channel, op, bytes) && Brief::has_room_now(channel, op, bytes);
}

template <class Machine>
auto maker(Channel& channel) {
  return [&channel](const Collective& call) { return Machine(channel, call); };
}

// Gives `use` a function that makes the machine from the call's arguments.
void dispatch(Channel& channel, const Collective& call, auto use) {
  const Op op = call.op;
  if (is_brief(channel, op, call.bytes)) return use(maker<StagedBrief>(channel));
  if (RelayedBcast::pays_off(channel, op, call.bytes)) return use(maker<RelayedBcast>(channel));
  if (RelayedFold::pays_off(channel, op, call.bytes)) return use(maker<RelayedFold>(channel));
  if (SlicedFold::pays_off(channel, op, call.bytes)) return use(maker<SlicedFold>(channel));
  if (family(op) == Op::alltoall || traits(op).shape == Shape::unknown)
    return use(maker<Exchange>(channel));
  if (PulledScatter::pays_off(channel, op, call.bytes)) return use(maker<PulledScatter>(channel));
  if (op == Op::bcast || op == Op::scatter) return use(maker<Spread>(channel));
  if (family(op) == Op::reduce_scatter) return use(maker<ScatteredFold>(channel));
  traits(op).reduces ? use(maker<DirectFold>(channel)) : use(maker<Collect>(channel));
}

}  // namespace copse::coll::shm
