#pragma once

#include <memory>
#include <optional>

#include "coll/collective.hpp"
#include "coll/engine.hpp"
#include "coll/executor.hpp"
#include "coll/leniency.hpp"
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

  // Local. All members pass the same `context`, which no other communicator of theirs has, and
  // the same `is_lenient` (see leniency.hpp).
  Communicator(Engine& engine, std::shared_ptr<const Team> team, std::uint64_t context,
               bool is_lenient = false);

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

  // In place of a call that this rank cannot make, while the others may be in it. That call and all
  // later ones then fail on all ranks, as they do after any call that has failed.
  void revoke(const Error& cause) {
    ++calls_;
    route().revoke(cause);
  }

 private:
  friend class Persistent;
  struct Branch {};

  Communicator(Communicator& parent, Branch);
  Choice prepare(const Collective& collective);

  void begin_call() {
    ++calls_;
    if (runtime_ != nullptr) throw_if_revoked();
  }
  void throw_if_revoked() const { runtime_->transport.throw_if_revoked(context_, calls_); }
  void revoke_current_call() const;
  Route route() const;

  Situation count_call(const Collective& collective);
  const Choice& choose(Situation& situation, Slots slots) const {
    situation.slots = slots;
    return team_->choose(situation);
  }

  // In communicator_slots.cpp.
  void begin_without_slots();
  bool may_leave_early(Op op, std::size_t bytes) const {
    return is_lenient_ && lets_ranks_leave_early(op, bytes, team_->nodes());
  }
  bool are_slots_due(Situation situation) const;
  void begin_search(std::uint64_t lead_calls);
  void settle_slots(const Situation& situation);
  void search_in_background(Situation situation);
  void seek_slots_for_blocking_call(Situation situation);
  std::optional<Slots> slots_during_search(const Collective& collective, Situation situation) const;
  std::optional<Slots> slots_for(const Collective& collective, const Situation& situation) const {
    return is_searching_ ? slots_during_search(collective, situation) : slots_;
  }
  Slots await_search() const;
  bool has_found_slots_for_plain_call(Op op, std::size_t bytes) const;

  bool is_direct(Situation situation, const Choice& choice) const;
  void dispatch(const Collective& collective, const Situation& situation, const Choice& choice,
                auto use);
  void execute(const Collective& collective, const Situation& situation, const Choice& choice);
  Choice execute_with_gpus(const Collective& collective, const Situation& situation,
                           const Choice& choice);
  bool needs_buffering(const Collective& collective, Situation situation,
                       std::optional<Slots> slots) const;
  std::unique_ptr<Request::Work> machine_work(const Collective& collective, Situation situation,
                                              Slots slots);
  std::unique_ptr<Request::Work> work_for(const Collective& collective, const Situation& situation,
                                          std::optional<Slots> slots);
  Begun launch(const Collective& collective, Situation situation, std::optional<Slots> slots,
               Request::Notifier notifier);

  Engine::Runtime* runtime_;
  std::shared_ptr<const Team> team_;
  std::uint64_t context_;
  bool is_lenient_;
  bool folds_on_gpus_;
  Form started_form_ = Form::nonblocking;
  std::uint64_t calls_ = 0;
  // These four change at the same call on all ranks, whenever each learns how a search has ended.
  Slots slots_ = Slots::not_yet;
  bool is_searching_ = false;
  std::uint64_t next_slot_search_ = 0;
  std::uint64_t first_early_call_with_slots_ = 0;  // of those that a rank may leave early
  std::shared_ptr<SlotSearch> search_;             // the last, which has the channel
};

}  // namespace copse::coll
