// The state machines of collectives as Work, for calls that return before they are complete.
#pragma once

#include <memory>
#include <utility>

#include "coll/adapted_call.hpp"
#include "coll/shm_setup.hpp"
#include "coll/work.hpp"

namespace copse::coll {

// Advances a machine, and revokes its call if that fails. After a failed call, the next would read
// that call's data from shared memory. A machine with messages looks for a revocation itself, since
// it must first give up its transfers.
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
  bool needs_polling() const override { return !Machine::uses_messages; }

  Remaining remaining() const override {
    if constexpr (Machine::uses_messages) return machine_.remaining();
    return {};
  }

 private:
  Route route_;
  AdaptedCall adapted_;
  Machine machine_;
};

// A communicator's set-up of shared memory, which goes on beside its calls.
class ShmSetupWork final : public Work {
 public:
  explicit ShmSetupWork(std::shared_ptr<ShmSetup> setup) : setup_(std::move(setup)) {}

  Progress advance() override { return setup_->advance(); }
  Doorbell& doorbell() const override { return setup_->doorbell(); }

 private:
  std::shared_ptr<ShmSetup> setup_;
};

// A call that starts while its communicator is setting up shared memory. Ranks learn the outcome at
// different times, so each has both algorithms ready.
class TentativeWork final : public Work {
 public:
  TentativeWork(std::shared_ptr<ShmSetup> setup, std::unique_ptr<Work> in_shm,
                std::unique_ptr<Work> by_messages)
      : setup_(std::move(setup)),
        in_shm_(std::move(in_shm)),
        by_messages_(std::move(by_messages)) {}

  Progress advance() override {
    const ShmState outcome = setup_->outcome();
    if (outcome == ShmState::not_yet) return Progress::none;
    return (outcome == ShmState::available ? in_shm_ : by_messages_)->advance();
  }

  Doorbell& doorbell() const override { return setup_->doorbell(); }

 private:
  std::shared_ptr<ShmSetup> setup_;
  std::unique_ptr<Work> in_shm_;
  std::unique_ptr<Work> by_messages_;
};

}  // namespace copse::coll
