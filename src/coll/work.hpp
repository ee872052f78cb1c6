// What a request does: the state machines of a communicator's calls, kept alive.
#pragma once

#include <memory>
#include <utility>

#include "coll/adapted_call.hpp"
#include "coll/request.hpp"
#include "coll/slot_search.hpp"

namespace copse::coll {

template <class Machine>
class MachineWork final : public Request::Work {
 public:
  MachineWork(const Collective& given, const Choice& choice, const Route& route, auto make)
      : route_(route), adapted_(given, choice, route.rank), machine_(make(adapted_.call())) {}

  // After a failed call, the next would read that one's data from shared memory. A machine with
  // messages looks for itself, since it must first give up its transfers.
  Progress advance() override try {
    if (!Machine::uses_messages) route_.throw_if_revoked();
    const Progress progress = machine_.advance();
    if (progress == Progress::none) route_.transport.endpoint().throw_if_rank_is_lost();
    if (progress == Progress::done) adapted_.deliver();
    return progress;
  } catch (...) {
    route_.revoke(Error::current());
    throw;
  }

  Doorbell& doorbell() const override { return machine_.doorbell(); }

  bool has_more_than_sends_left() const override {
    if constexpr (std::is_same_v<Machine, Executor>) return machine_.has_more_than_sends_left();
    return false;
  }

 private:
  Route route_;
  AdaptedCall adapted_;
  Machine machine_;
};

// A search for slots that goes on beside the communicator's calls.
class SearchWork final : public Request::Work {
 public:
  explicit SearchWork(std::shared_ptr<SlotSearch> search) : search_(std::move(search)) {}

  Progress advance() override { return search_->advance(); }
  Doorbell& doorbell() const override { return search_->doorbell(); }

 private:
  std::shared_ptr<SlotSearch> search_;
};

// A call that starts during such a search. Ranks learn the outcome at different times, so each has
// both ways ready.
class TentativeWork final : public Request::Work {
 public:
  TentativeWork(std::shared_ptr<SlotSearch> search, std::unique_ptr<Work> with_slots,
                std::unique_ptr<Work> without)
      : search_(std::move(search)),
        with_slots_(std::move(with_slots)),
        without_(std::move(without)) {}

  Progress advance() override {
    const Slots outcome = search_->outcome();
    if (outcome == Slots::not_yet) return Progress::none;
    return (outcome == Slots::available ? with_slots_ : without_)->advance();
  }

  Doorbell& doorbell() const override { return search_->doorbell(); }

 private:
  std::shared_ptr<SlotSearch> search_;
  std::unique_ptr<Work> with_slots_;
  std::unique_ptr<Work> without_;
};

}  // namespace copse::coll
