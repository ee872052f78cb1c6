#pragma once

#include "coll/algorithms/exchange.hpp"
#include "coll/algorithms/subgroups.hpp"

namespace copse::coll {

// Each pair of nodes exchanges one message. A node's ranks take turns as its relay: the one at
// place d, round the node, serves the nodes that are d ahead and d behind. In a first stage the
// relays collect their messages, in a second they exchange them, and in a third they hand out the
// blocks. The first and the last are alltoalls in shared memory, one for each lap round the node.
//
// A message has a row for each sender, and in it a block for each receiver.
class HierAlltoall : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const HierAlltoall schedule(call);
    const std::size_t nodes = call.nodes->count();
    const std::size_t size = call.nodes->largest();
    const std::size_t bytes = size * (call.ranks - call.nodes->smallest()) * call.bytes;
    const std::size_t laps = divide_up(nodes, size);
    const std::size_t pieces = laps * (schedule.inwards_.count + schedule.outwards_.count);
    // A relay picks out each block by itself, which takes about as long as polling a flag.
    const std::size_t blocks = size * size;
    return {.rounds = schedule.rounds(),
            .bytes = bytes,
            .path = {nodes - 1, bytes},
            .is_bound = true,
            .memory = {2 * laps, pieces * size + laps * blocks / 4,
                       2 * (call.ranks + laps * blocks) * call.bytes,
                       pieces * size * std::min(nodes, size) + nodes * blocks / 4,
                       4 * size * call.ranks * call.bytes},
            .scratch_bytes = 2 * laps * blocks * call.bytes};
  }

  int rounds() const override { return laps_ * (inwards_.count + outwards_.count) + ring_.ranks; }

  std::size_t scratch_bytes() const override {
    const int laps = divide_up(std::max(ring_.ranks - groups_.place(), 0), groups_.size());
    return 2 * room_bytes() * laps;
  }

  void emit(int round, Steps& steps) const override {
    const int distance = round - laps_ * inwards_.count;
    if (distance < 0) return collect(round / inwards_.count, round % inwards_.count, steps);
    if (distance < ring_.ranks) return exchange(distance, steps);
    const int turn = distance - ring_.ranks;
    hand_out(turn / outwards_.count, turn % outwards_.count, steps);
  }

 private:
  // The places that relay in a lap, and the distance that each serves.
  trees::RankRange relays(int lap) const {
    return {0, std::clamp(ring_.ranks - distance_of(lap, 0), 0, groups_.size())};
  }
  int distance_of(int lap, int relay) const { return lap * groups_.size() + relay; }

  std::size_t row_bytes(int node) const { return call.nodes->size(node) * call.bytes; }
  std::size_t room_bytes() const { return call.nodes->largest() * row_bytes(ring_.origin); }

  Region outgoing(int distance) const {
    return call.scratch(2 * room_bytes() * (distance / groups_.size()),
                        groups_.size() * row_bytes(ring_.ahead(distance)));
  }
  Region incoming(int distance) const {
    if (distance == 0) return outgoing(0);
    return call.scratch(outgoing(distance).run.offset_bytes + room_bytes(),
                        groups_.size() * row_bytes(ring_.behind(distance)));
  }

  void collect(int lap, int piece, Steps& steps) const {
    if (relays(lap).size == 0) return;
    const Exchange to_relays(call, Team::of_node(call), groups_.all_places(), relays(lap),
                             Exchange::Kind::personal, inwards_.slice_bytes);
    const auto slice_for = [&](int relay) {
      const int target = ring_.ahead(distance_of(lap, relay));
      return inwards_.slice(call, blocks_of_nodes(call, Buffer::input, target), piece);
    };
    const int distance = distance_of(lap, groups_.place());
    const auto slice_from = [&](int place) {
      const std::size_t bytes = row_bytes(ring_.ahead(distance));
      return inwards_.slice(call, outgoing(distance).slice(place * bytes, bytes), piece);
    };
    to_relays.publish(steps, slice_for);
    if (to_relays.receives()) steps.copy(slice_for(groups_.place()), slice_from(groups_.place()));
    to_relays.read(steps, false, slice_from);
  }

  void exchange(int distance, Steps& steps) const {
    if (distance == 0 || distance % groups_.size() != groups_.place()) return;
    const auto relay_of = [&](int node) {
      return call.nodes->member(node, distance % call.nodes->size(node));
    };
    steps.send(relay_of(ring_.ahead(distance)), outgoing(distance));
    steps.receive(relay_of(ring_.behind(distance)), incoming(distance));
  }

  void hand_out(int lap, int piece, Steps& steps) const {
    if (relays(lap).size == 0) return;
    const Exchange from_relays(call, Team::of_node(call), relays(lap), groups_.all_places(),
                               Exchange::Kind::personal, outwards_.slice_bytes);
    const int distance = distance_of(lap, groups_.place());
    const auto slice_for = [&](int place) {
      const Region column =
          incoming(distance)
              .slice(place * call.bytes, call.bytes)
              .repeated(call.nodes->size(ring_.behind(distance)), row_bytes(ring_.origin));
      return outwards_.slice(call, column, piece);
    };
    const auto slice_from = [&](int relay) {
      const int source = ring_.behind(distance_of(lap, relay));
      return outwards_.slice(call, blocks_of_nodes(call, Buffer::output, source), piece);
    };
    from_relays.publish(steps, slice_for);
    if (from_relays.sends()) steps.copy(slice_for(groups_.place()), slice_from(groups_.place()));
    from_relays.read(steps, false, slice_from);
  }

  Subgroups groups_{call};
  Ring ring_{call.nodes->count(), groups_.node()};
  int laps_ = divide_up(ring_.ranks, call.nodes->smallest());
  Pieces inwards_{call, call.nodes->largest() * call.bytes,
                  std::min(ring_.ranks, call.nodes->largest())};
  Pieces outwards_{call, call.nodes->largest() * call.bytes, call.nodes->largest()};
};

}  // namespace copse::coll
