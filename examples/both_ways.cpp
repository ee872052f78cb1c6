// A plug-in: an allgather that sends blocks both ways round the ring, in half the ring's rounds.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I include examples/both_ways.cpp -o libboth_ways.so
//   COPSE_PLUGINS=libboth_ways.so copse verify allgather both_ways
#include "copse/plugin.hpp"

namespace {

using namespace copse;

struct BothWays : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call& call) { return {call.ranks / 2, (call.ranks - 1) * call.bytes}; }

  int rounds() const override { return call.ranks / 2; }

  void emit(int round, Steps& steps) const override {
    const Ring ring = call.ring();
    if (round == 0) steps.copy(call.own_block(), call.blocks(call.rank));
    steps.send(ring.next(), call.blocks(ring.behind(round)));
    steps.receive(ring.previous(), call.blocks(ring.behind(round + 1)));
    // On an even ring, the farthest block would come from both sides.
    if (2 * (round + 1) == call.ranks) return;
    steps.send(ring.previous(), call.blocks(ring.ahead(round)));
    steps.receive(ring.next(), call.blocks(ring.ahead(round + 1)));
  }
};

}  // namespace

COPSE_PLUGIN(Algorithm::of<BothWays>(Op::allgather, "both_ways", "both ways round a ring"),
             Algorithm::of<BothWays>(Op::allgatherv, "both_ways", "both ways round a ring"))
