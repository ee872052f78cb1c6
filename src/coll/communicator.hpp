#pragma once

#include <memory>

#include "base/first_error.hpp"
#include "coll/collective.hpp"
#include "coll/engine.hpp"
#include "coll/executor.hpp"
#include "coll/request.hpp"
#include "coll/slot_search.hpp"
#include "coll/team.hpp"

namespace copse::coll {

// See Communicator::run_plain.
constexpr bool can_be_plain(Op op) { return has_equal_blocks(op) && op != Op::exscan; }
constexpr bool can_be_plain_in_place(Op op) {
  return works_in_place(op) && op != Op::barrier && op != Op::bcast && op != Op::scatter;
}

// A team whose ranks call the same collectives in the same order, one thread at a time.
// Different communicators may be used by different threads at once. It outlives its requests.
class Communicator : Pinned {
 public:
  static constexpr std::uint64_t world_context = 0;

  // All ranks of the job. Collective, and at most once for an engine.
  explicit Communicator(Engine& engine);

  // Local. All members pass the same `context`, which no other communicator of theirs has.
  Communicator(Engine& engine, std::shared_ptr<const Team> team, std::uint64_t context);

  // Collective. Without it, a communicator gets its shared memory only after some calls.
  void claim_slots();

  int rank() const { return team_->rank(); }
  int size() const { return team_->size(); }
  const std::shared_ptr<const Team>& team() const { return team_; }
  std::uint64_t context() const { return context_; }

  // Runs a collective to its end. If the choice that it returns is `mpi`, then nothing has been
  // done, and the call is the caller's to run.
  Choice run(const Collective& collective);

  enum class Plain : std::uint8_t { done, for_mpi, declined };

  // A short way to the same end for contiguous buffers, whichever way the other ranks take. A null
  // `input` means in place. If it declines, nothing has been done, and run() must have the call.
  template <Op Kind>
  Plain run_plain(const void* input, void* output, std::size_t bytes, int root,
                  const datav::Reduction* reduction);

  // Of a plain call that is for the MPI. It lasts until the thread chooses again.
  const Choice& plain_choice(Op op, std::size_t bytes) const {
    Situation situation{.op = op, .ranks = size(), .bytes = bytes, .nodes = &team_->nodes()};
    return choose(situation, slots_);
  }

  struct Begun {
    std::unique_ptr<Request> request;  // null if the choice is `mpi`
    Choice choice;  // while slots are being looked for, it assumes that they will be found
  };

  // Starts one, and waits for no other rank. All that `collective` points to must last until the
  // request is finished.
  Begun start(const Collective& collective, Request::Notifier notifier = {});

 private:
  friend class Persistent;
  struct Branch {};

  static constexpr std::uint64_t calls_between_host_turns = 256;

  Communicator(Communicator& parent, Branch);
  Choice prepare(const Collective& collective);

  void begin_call() {
    failure_.throw_if_any();
    ++calls_;
  }
  // Calls that never have to wait must not starve the host runtime.
  void end_blocking_call() const {
    if (calls_ % calls_between_host_turns == 0) runtime_->scheduler.progress();
  }
  void keep_failure();

  Situation count_call(const Collective& collective);
  const Choice& choose(Situation& situation, Slots slots) const {
    situation.slots = slots;
    return team_->choose(situation);
  }
  bool are_slots_due(Situation situation) const;
  void begin_search();
  void settle_slots(const Situation& situation);
  Route route(std::uint64_t call_number) const;
  void dispatch(const Collective& collective, const Choice& choice, auto use);
  void execute(const Collective& collective, const Choice& choice);
  Choice execute_with_gpus(const Collective& collective, const Choice& choice);
  std::unique_ptr<Request::Work> work_for(const Collective& collective, const Choice& choice);
  std::unique_ptr<Request::Work> work_during_search(const Collective& collective,
                                                    Situation situation, bool leads);
  std::unique_ptr<Request::Work> staged_work(const Collective& collective, auto make_work);

  Engine::Runtime* runtime_;
  std::shared_ptr<const Team> team_;
  std::uint64_t context_;
  bool folds_on_gpus_;
  Form started_form_ = Form::nonblocking;
  std::uint64_t calls_ = 0;
  // These three change at the same call on all ranks, whenever each learns how a search has ended.
  Slots slots_;
  bool is_searching_ = false;
  std::uint64_t next_slot_search_;
  std::shared_ptr<SlotSearch> search_;  // the last, which has the channel
  FirstError failure_;                  // after which the ranks are out of step for good
};

}  // namespace copse::coll
