#include "copse/plugin.hpp"

namespace {

using namespace copse;

// Right for two ranks only.
struct Hasty : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call&) { return {1, 0}; }
  int rounds() const override { return 1; }
  void emit(int, Steps& steps) const override {
    steps.send(call.ring().next(), {});
    steps.receive(call.ring().previous(), {});
  }
};

}  // namespace

COPSE_PLUGIN(Algorithm::of<Hasty>(Op::barrier, "hasty", "signals one neighbour"))
