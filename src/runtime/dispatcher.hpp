#pragma once

#include <memory>
#include <optional>

#include "coll/collective.hpp"
#include "coll/executor.hpp"
#include "coll/group.hpp"
#include "coll/leniency.hpp"
#include "coll/plain_call.hpp"
#include "coll/shm_setup.hpp"
#include "runtime/runtime.hpp"

namespace copse::runtime {

// What has become of a plain call. If it is declined, nothing has been done.
enum class PlainOutcome : std::uint8_t { taken, for_mpi, declined };

// The collectives of one context id. It numbers each call, chooses its algorithm, and runs it or
// starts it. All members make the same calls in the same order, one thread at a time. Different
// dispatchers may be used by different threads at once. It outlives its requests.
class Dispatcher : Immovable {
 public:
  // Local. All members pass the same `context`, which no other dispatcher of theirs has, and the
  // same `is_lenient` (see coll/leniency.hpp).
  Dispatcher(Runtime& runtime, std::shared_ptr<const coll::Group> group, std::uint64_t context,
             bool is_lenient = false);
  // Of all ranks, and with its shared memory set up. Collective, and at most once for a runtime.
  explicit Dispatcher(Runtime& runtime);
  ~Dispatcher() { progress_.close(lane_); }

  // Collective. Without it, a dispatcher gets its shared memory only after some calls.
  void set_up_shared_memory();

  int rank() const { return group_->rank(); }
  int size() const { return group_->size(); }
  const std::shared_ptr<const coll::Group>& group() const { return group_; }
  std::uint64_t context() const { return context_; }

  // If the choice that either returns is `mpi`, then nothing has been done, and the call is the
  // caller's to run.

  // Runs a collective to its end.
  coll::Choice run(const coll::Collective& call);
  // Starts one, and waits for no other rank. All that `call` points to must last until the request
  // is complete. While shared memory is being set up, the choice assumes that it will be.
  coll::Choice start(const coll::Collective& call, Request& request);

  // Fast paths to the same ends, whichever path the other ranks take. A call that they decline must
  // go to run() or start().
  template <Op Kind>
  PlainOutcome run_plain(const coll::PlainCall& call);
  template <Op Kind>
  PlainOutcome start_plain(const coll::PlainCall& call, Request& request);
  PlainOutcome run_plain(Op op, const coll::PlainCall& call);
  PlainOutcome start_plain(Op op, const coll::PlainCall& call, Request& request);

  // Of a plain call that is for the MPI. It lasts until the thread chooses again.
  const coll::Choice& plain_choice(Op op, std::size_t bytes) const {
    coll::Situation situation{.op = op, .ranks = size(), .bytes = bytes, .nodes = &group_->nodes()};
    return choose(situation, shm_state_);
  }

  // In place of a call that this rank cannot make, while the others may be in it. That call and all
  // later ones then fail on all ranks, as they do after any call that has failed.
  void revoke(const Error& cause) {
    ++calls_;
    if (router_ != nullptr) route().revoke(cause);
  }

 private:
  friend class Persistent;
  struct ForPersistentCall {};
  // Whether a call runs as a BufferedSend and, if so, in which form the program has made it.
  enum class Buffering : std::uint8_t { none, blocking, nonblocking };
  using ShmState = coll::ShmState;
  using Situation = coll::Situation;

  Dispatcher(Dispatcher& parent, ForPersistentCall);
  coll::Choice prepare(const coll::Collective& call);

  void begin_call() {
    ++calls_;
    if (router_ != nullptr) throw_if_revoked();
  }
  void throw_if_revoked() const { router_->throw_if_revoked(context_, calls_); }
  void revoke_current_call() const;
  coll::Route route(p2p::CompletionListener* listener = nullptr) const {
    return {*router_, group_->members(), group_->nodes(), rank(), context_,
            calls_,   is_lenient_,       listener};
  }

  Situation count_call(const coll::Collective& call);
  const coll::Choice& choose(Situation& situation, ShmState shm) const {
    situation.shm = shm;
    return group_->choose(situation);
  }
  coll::Choice choose_for_request(Situation& situation) const;

  // In dispatcher_shm.cpp.
  void begin_without_shm();
  bool may_leave_early(Op op, std::size_t bytes) const {
    return is_lenient_ && coll::lets_ranks_leave_early(op, bytes, group_->nodes());
  }
  bool is_setup_due(Situation situation) const;
  void begin_setup(std::uint64_t lead_calls);
  void settle_shm(const Situation& situation);
  void set_up_in_background(Situation situation);
  void seek_shm_for_blocking_call(Situation situation);
  std::optional<ShmState> shm_during_setup(const coll::Collective& call, Situation situation) const;
  std::optional<ShmState> shm_for(const coll::Collective& call, const Situation& situation) const {
    return is_setting_up_ ? shm_during_setup(call, situation) : shm_state_;
  }
  ShmState await_setup() const;
  bool has_setup_succeeded_for(Op op) const;

  // In dispatcher_plain.cpp.
  template <Op Kind>
  PlainOutcome admit_plain(const coll::PlainCall& call, bool is_blocking);

  bool is_direct(Situation situation, const coll::Choice& choice) const;
  void dispatch(const coll::Collective& call, const Situation& situation,
                const coll::Choice& choice, const coll::Route& route, auto use);
  void execute(const coll::Collective& call, const Situation& situation,
               const coll::Choice& choice);
  coll::Choice execute_with_gpus(const coll::Collective& call, const Situation& situation,
                                 const coll::Choice& choice);
  bool needs_buffering(const coll::Collective& call, Situation situation,
                       std::optional<ShmState> shm) const;
  std::unique_ptr<coll::Work> machine_work(const coll::Collective& call, Situation situation,
                                           ShmState shm, const coll::Route& route,
                                           bool is_buffered);
  coll::Choice launch(const coll::Collective& call, Situation situation,
                      std::optional<ShmState> shm, Buffering buffering, Request& request);

  Runtime& runtime_;
  ProgressEngine& progress_;
  p2p::Router* router_;  // null if every call is the MPI's
  std::shared_ptr<const coll::Group> group_;
  std::uint64_t context_;
  bool is_lenient_;
  bool reduces_on_gpus_;
  bool moves_in_background_;  // as all its messages do
  bool is_persistent_ = false;
  std::uint64_t calls_ = 0;
  Lane lane_;  // of the requests that use the channel
  // These four change at the same call on all ranks, whenever each learns how a set-up has ended.
  ShmState shm_state_ = ShmState::not_yet;
  bool is_setting_up_ = false;
  std::uint64_t next_setup_call_ = 0;
  std::uint64_t first_early_call_with_shm_ = 0;  // of the calls that a rank may leave early
  std::shared_ptr<coll::ShmSetup> setup_;        // the last, which has the channel
};

}  // namespace copse::runtime
