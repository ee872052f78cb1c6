// What a request does: the state machines of a communicator's calls, kept alive.
#pragma once

#include <memory>
#include <utility>

#include "base/first_error.hpp"
#include "base/scratch.hpp"
#include "coll/request.hpp"
#include "coll/slot_search.hpp"

namespace copse::coll {

inline bool needs_detaching(const Collective& call) {
  return call.in_place && !works_in_place(call.op);
}

// The same call with its input moved to `room`.
inline Collective detached(Collective call, Scratch& room) {
  const std::size_t bytes = call.input.bytes();
  call.input.pack(room.reserve(bytes));
  call.input = {room.data(), bytes};
  call.in_place = false;
  return call;
}

template <class Machine>
class MachineWork final : public Request::Work {
 public:
  MachineWork(const Collective& given, const p2p::Endpoint& endpoint, FirstError& failure,
              auto make)
      : endpoint_(endpoint),
        failure_(failure),
        call_(needs_detaching(given) ? detached(given, room_) : given),
        machine_(make(call_)) {}

  Progress advance() override try {
    const Progress progress = machine_.advance();
    if (progress == Progress::none) endpoint_.throw_if_rank_is_lost();
    return progress;
  } catch (...) {
    failure_.keep(Error::current());
    throw;
  }

  Doorbell& doorbell() const override { return machine_.doorbell(); }

 private:
  const p2p::Endpoint& endpoint_;
  FirstError& failure_;
  Scratch room_;
  Collective call_;
  Machine machine_;
};

// A call that starts while its communicator looks for slots. Ranks learn the outcome at different
// times, so each has both ways ready. The call that began the search also advances it.
class TentativeWork final : public Request::Work {
 public:
  TentativeWork(std::shared_ptr<SlotSearch> search, bool leads, std::unique_ptr<Work> with_slots,
                std::unique_ptr<Work> without)
      : search_(std::move(search)),
        leads_(leads),
        with_slots_(std::move(with_slots)),
        without_(std::move(without)) {}

  Progress advance() override {
    if (search_->outcome() == Slots::not_yet) {
      const Progress progress = leads_ ? search_->advance() : Progress::none;
      if (progress != Progress::done) return progress;
    }
    return (search_->outcome() == Slots::available ? with_slots_ : without_)->advance();
  }

  Doorbell& doorbell() const override { return search_->doorbell(); }

 private:
  std::shared_ptr<SlotSearch> search_;
  bool leads_;
  std::unique_ptr<Work> with_slots_;
  std::unique_ptr<Work> without_;
};

}  // namespace copse::coll
