#pragma once

#include <cstring>
#include <memory>

#include "coll/collective.hpp"
#include "coll/executor.hpp"
#include "coll/group.hpp"
#include "coll/leniency.hpp"
#include "coll/plain_call.hpp"
#include "node/channel.hpp"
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
  // Of all ranks. At most once for a runtime.
  explicit Dispatcher(Runtime& runtime);
  ~Dispatcher() { progress_.close(lane_); }

  int rank() const { return group_->rank(); }
  int size() const { return group_->size(); }
  const std::shared_ptr<const coll::Group>& group() const { return group_; }
  std::uint64_t context() const { return context_; }

  // If the choice that either returns is `mpi`, then nothing has been done, and the call is the
  // caller's to run.

  // Runs a collective to its end.
  coll::Choice run(const coll::Collective& call);
  // Starts one, and waits for no other rank. All that `call` points to must last until the request
  // is complete.
  coll::Choice start(const coll::Collective& call, Request& request);

  // Fast paths to the same ends, whichever path the other ranks take. A call that they decline must
  // go to run() or start().
  template <Op Kind>
  PlainOutcome run_plain(const coll::PlainCall& call);
  template <Op Kind>
  PlainOutcome start_plain(const coll::PlainCall& call, Request& request);
  PlainOutcome run_plain(Op op, const coll::PlainCall& call);
  PlainOutcome start_plain(Op op, const coll::PlainCall& call, Request& request);

  // The same for a blocking call on a group of one rank. False if it declines.
  template <Op Kind>
  bool run_alone(const coll::PlainCall& call) {
    if (!group_->shortcuts(Kind).alone.contains(call.bytes)) return false;
    begin_call();
    if (Kind != Op::bcast && Kind != Op::exscan && call.input != nullptr) {
      std::memmove(call.output, call.input, call.bytes);
    }
    progress_.catch_up();
    return true;
  }

  // Of a plain call that is for the MPI. It lasts until the thread chooses again.
  const coll::Choice& plain_choice(Op op, std::size_t bytes) const {
    return group_->choose(group_->situation(op, bytes));
  }

  // In place of a call that this rank cannot make, while the others may be in it. That call and all
  // later ones then fail on all ranks, as they do after any call that has failed.
  void revoke(const Error& cause) {
    ++calls_;
    if (router_ != nullptr) route().revoke(cause);
  }
  // As revoke(), for the calls that are under way too. These two are for any thread, and need a
  // router.
  void revoke_all(const Error& cause) const {
    router_->revoke({context_, 0, cause}, group_->members());
  }
  bool is_revoked() const { return router_->is_revoked(context_); }

 private:
  friend class Persistent;
  struct ForPersistentCall {};
  // Whether a call runs as a BufferedSend and, if so, in which form the program has made it.
  enum class Buffering : std::uint8_t { none, blocking, nonblocking };
  using Situation = coll::Situation;

  // All that a request's arguments decide. A persistent call works it out once.
  struct Planned {
    Situation situation;
    coll::Choice choice;
    bool is_direct = false;
  };

  Dispatcher(Dispatcher& parent, ForPersistentCall);
  Planned plan_request(const coll::Collective& call);
  void start_planned(const coll::Collective& call, const Planned& planned, Request& request);
  void start_again(const coll::Collective& call, const Planned& planned, Request& request);

  void begin_call() {
    ++calls_;
    if (router_ != nullptr) throw_if_revoked();
  }
  void throw_if_revoked() const { router_->throw_if_revoked(context_, calls_); }
  void revoke_current_call() const;
  coll::Route route(p2p::CompletionListener* listener = nullptr) const {
    return {*router_, group_->members(), group_->nodes(), rank(),          context_,
            calls_,   is_lenient_,       listener,        group_->levels()};
  }

  Situation count_call(const coll::Collective& call);
  node::Channel& channel() { return channel_ ? *channel_ : open_channel(); }
  node::Channel& open_channel();

  // In dispatcher_plain.cpp.
  template <Op Kind>
  PlainOutcome admit_plain(const coll::PlainCall& call);

  bool is_local_copy(const coll::Collective& call) const;
  bool needs_announcement(Situation situation, const coll::Choice& choice) const;
  bool uses_channel(const coll::Collective& call, const Situation& situation,
                    const coll::Choice& choice) const;
  void dispatch(const coll::Collective& call, const Situation& situation,
                const coll::Choice& choice, const coll::Route& route, auto use);
  void execute(const coll::Collective& call, const Situation& situation,
               const coll::Choice& choice);
  coll::Choice execute_with_gpus(const coll::Collective& call, const Situation& situation,
                                 const coll::Choice& choice);
  bool is_direct(const coll::Collective& call, const Situation& situation,
                 const coll::Choice& choice) const;
  bool send_at_once(const coll::Collective& call, coll::Choice& choice, Clock::duration patience);
  bool needs_buffering(const coll::Collective& call, const coll::Choice& choice);
  void launch(const coll::Collective& call, const Situation& situation, coll::Choice choice,
              Buffering buffering, Request& request);

  Runtime& runtime_;
  ProgressEngine& progress_;
  p2p::Router* router_;  // null if every call is the MPI's
  std::shared_ptr<const coll::Group> group_;
  std::uint64_t context_;
  bool is_lenient_;
  bool reduces_on_gpus_;
  bool moves_in_background_;  // as all its messages do
  std::uint64_t calls_ = 0;
  std::shared_ptr<node::Channel> channel_;  // null until the first call that shares memory
  Lane lane_;                               // of the requests that use the channel
};

}  // namespace copse::runtime
