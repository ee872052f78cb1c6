// The fast path of a plain call: a shm::Flat machine that is compiled for one operation.
#include "coll/machine_work.hpp"
#include "coll/shm/dispatch.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::runtime {
namespace {

using coll::PlainCall;
using coll::shm::Flat;

template <Op Kind>
Flat make_flat(coll::shm::Channel& channel, const PlainCall& call) {
  Flat::Buffers buffers{static_cast<const std::byte*>(call.input),
                        static_cast<std::byte*>(call.output),
                        coll::can_be_plain_in_place(Kind) && call.input == nullptr};
  if (buffers.in_place)
    buffers.input = buffers.output + (gives_all_blocks(Kind) ? channel.rank() * call.bytes : 0);
  return {channel, Kind, call.root, call.bytes, call.reduction, buffers};
}

template <Op Kind>
class FlatWork final : public coll::Work {
 public:
  FlatWork(coll::shm::Channel& channel, const PlainCall& call, const coll::Route& route)
      : route_(route), machine_(make_flat<Kind>(channel, call)) {}

  [[gnu::flatten]] Progress advance() override {
    machine_.assume(Kind);
    return advance_or_revoke(machine_, route_);
  }
  Doorbell& doorbell() const override { return machine_.doorbell(); }

 private:
  coll::Route route_;
  Flat machine_;
};

// X(kind) for each collective that can be plain.
#define COPSE_PLAIN_KINDS(X) \
  X(barrier)                 \
  X(bcast)                   \
  X(scatter)                 \
  X(gather) X(allgather) X(alltoall) X(reduce) X(allreduce) X(reduce_scatter_block) X(scan)

}  // namespace

// Counts the call if it is for the MPI. A blocking call that no rank may leave early would settle a
// set-up that is under way, which only the general path does.
template <Op Kind>
PlainOutcome Dispatcher::admit_plain(const PlainCall& call, bool is_blocking) {
  const coll::Shortcuts& shortcuts = group_->shortcuts(Kind);
  const bool has_shm =
      shm_state_ == ShmState::available ||
      ((!is_blocking || may_leave_early(Kind, call.bytes)) && has_setup_succeeded_for(Kind));
  if (!has_shm || !shortcuts.shm.contains(call.bytes)) {
    if (is_setting_up_ || !shortcuts.mpi.contains(call.bytes)) return PlainOutcome::declined;
    begin_call();
    return PlainOutcome::for_mpi;
  }
  coll::shm::Channel& channel = setup_->channel();
  if ((call.bytes == 0 && Kind != Op::barrier) || !is_flat(channel, Kind, call.bytes))
    return PlainOutcome::declined;
  const bool needs_buffer = is_lenient_ && coll::only_sends(Kind, channel.rank(), call.root) &&
                            call.bytes <= coll::node_eager_limit_bytes &&
                            !Flat::has_room_now(channel, Kind, call.bytes);
  return needs_buffer ? PlainOutcome::declined : PlainOutcome::taken;
}

template <Op Kind>
[[gnu::flatten]] PlainOutcome Dispatcher::run_plain(const PlainCall& call) {
  const PlainOutcome outcome = admit_plain<Kind>(call, true);
  if (outcome != PlainOutcome::taken) return outcome;
  try {
    begin_call();
    {
      Flat machine = make_flat<Kind>(setup_->channel(), call);
      progress_.run(machine, [this] { throw_if_revoked(); });
    }
    progress_.catch_up();
  } catch (...) {
    revoke_current_call();
    throw;
  }
  return outcome;
}

template <Op Kind>
PlainOutcome Dispatcher::start_plain(const PlainCall& call, Request& request) {
  const PlainOutcome outcome = admit_plain<Kind>(call, false);
  if (outcome != PlainOutcome::taken) return outcome;
  try {
    begin_call();
    progress_.start(request, lane_,
                    std::make_unique<FlatWork<Kind>>(setup_->channel(), call, route()));
  } catch (...) {
    revoke_current_call();
    throw;
  }
  return outcome;
}

#define COPSE_INSTANTIATE(kind)                                            \
  template PlainOutcome Dispatcher::run_plain<Op::kind>(const PlainCall&); \
  template PlainOutcome Dispatcher::start_plain<Op::kind>(const PlainCall&, Request&);
COPSE_PLAIN_KINDS(COPSE_INSTANTIATE)

PlainOutcome Dispatcher::run_plain(Op op, const PlainCall& call) {
#define COPSE_RUN(kind) \
  case Op::kind: return run_plain<Op::kind>(call);
  switch (op) {
    COPSE_PLAIN_KINDS(COPSE_RUN)
    default: return PlainOutcome::declined;
  }
}

PlainOutcome Dispatcher::start_plain(Op op, const PlainCall& call, Request& request) {
#define COPSE_START(kind) \
  case Op::kind: return start_plain<Op::kind>(call, request);
  switch (op) {
    COPSE_PLAIN_KINDS(COPSE_START)
    default: return PlainOutcome::declined;
  }
}

}  // namespace copse::runtime
