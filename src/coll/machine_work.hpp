// The state machines of collectives as Work, for calls that return before they are complete.
#pragma once

#include "coll/adapted_call.hpp"
#include "coll/route.hpp"
#include "coll/work.hpp"

namespace copse::coll {

// Advances a machine, and revokes its call if that fails. A machine with messages looks for a
// revocation itself, since it must first give up its transfers.
template <class Machine>
Progress advance_or_revoke(Machine& machine, const Route& route) try {
  if (!Machine::uses_messages) route.throw_if_revoked();
  const Progress progress = machine.advance();
  if (progress == Progress::none) route.router.throw_if_rank_is_lost();
  return progress;
} catch (...) {
  route.revoke(Error::current());
  throw;
}

template <class Machine>
class MachineWork final : public Work {
 public:
  // `make` gets the call's arguments, and returns the machine.
  MachineWork(const Collective& given, const Choice& choice, const Route& route, auto make)
      : route_(route), adapted_(given, choice, route.rank), machine_(make(adapted_.call())) {}

  Progress advance() override {
    const Progress progress = advance_or_revoke(machine_, route_);
    if (progress == Progress::done) adapted_.deliver();
    return progress;
  }

  Doorbell& doorbell() const override { return machine_.doorbell(); }
  bool needs_polling() const override {
    if constexpr (Machine::uses_messages) return machine_.needs_polling();
    return true;
  }

  Awaited awaited() const override {
    if constexpr (Machine::uses_messages) return machine_.awaited();
    return Awaited::memory;
  }

  Remaining remaining() const override {
    if constexpr (Machine::uses_messages) return machine_.remaining();
    return {};
  }

 private:
  Route route_;
  AdaptedCall adapted_;
  Machine machine_;
};

}  // namespace copse::coll
