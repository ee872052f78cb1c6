// Which state machine runs a call.
#pragma once

#include "coll/shm/batches.hpp"
#include "coll/shm/exchange.hpp"
#include "coll/shm/fan_in.hpp"
#include "coll/shm/fan_out.hpp"
#include "coll/shm/flat.hpp"
#include "coll/shm/pulled_scatter.hpp"
#include "coll/shm/reduce.hpp"
#include "coll/shm/tree.hpp"

namespace copse::coll::shm {

inline bool is_flat(const Channel& channel, Op op, std::size_t bytes) {
  return Flat::fits(op, channel.ranks(), bytes) && !TreeBcast::pays_off(channel, op, bytes) &&
         !TreeAllreduce::pays_off(channel, op, bytes) &&
         !SlicedReduce::pays_off(channel, op, bytes);
}

// Whether a rank that only sends short blocks would finish the call without waiting.
inline bool can_send_at_once(Channel& channel, Op op, std::size_t bytes) {
  return has_equal_blocks(op) && Flat::has_room_now(channel, op, bytes);
}

template <class Kind>
auto maker(Channel& channel) {
  return [&channel](const Collective& call) { return Kind(channel, call); };
}

// Gives `use` a function that makes the machine from the call's arguments.
void dispatch(Channel& channel, const Collective& call, auto use) {
  const Op op = call.op;
  if (is_flat(channel, op, call.bytes)) return use(maker<PackedFlat>(channel));
  if (TreeBcast::pays_off(channel, op, call.bytes)) return use(maker<TreeBcast>(channel));
  if (TreeAllreduce::pays_off(channel, op, call.bytes)) return use(maker<TreeAllreduce>(channel));
  if (SlicedReduce::pays_off(channel, op, call.bytes)) return use(maker<SlicedReduce>(channel));
  if (op == Op::alltoall) return use(maker<Alltoall>(channel));
  if (traits(op).shape == Shape::unknown) return use(maker<Exchange>(channel));
  if (PulledScatter::pays_off(channel, op, call.bytes)) return use(maker<PulledScatter>(channel));
  if (op == Op::bcast || op == Op::scatter) return use(maker<FanOut>(channel));
  if (family(op) == Op::reduce_scatter) return use(maker<ReduceScatter>(channel));
  traits(op).reduces ? use(maker<DirectReduce>(channel)) : use(maker<FanIn>(channel));
}

}  // namespace copse::coll::shm
