// The fast path of a plain call: the flat kernel, compiled for one operation.
#include "coll/flat.hpp"
#include "coll/machine_work.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::runtime {
namespace {

using coll::Flat;
using coll::PlainCall;

// The kernel takes no length from a view.
template <Op Kind>
Flat make_flat(node::Channel& channel, const PlainCall& call, bool is_lenient) {
  const bool in_place = coll::can_be_plain_in_place(Kind) && call.input == nullptr;
  const datav::View output(call.output, call.bytes);
  const datav::View input =
      in_place
          ? output.excerpt(gives_all_blocks(Kind) ? channel.place() * call.bytes : 0, call.bytes)
          : datav::View(call.input, call.bytes);
  return {
      channel, {Kind, in_place, call.root, call.bytes, input, output, call.reduction}, is_lenient};
}

template <Op Kind>
class FlatWork final : public coll::Work {
 public:
  FlatWork(node::Channel& channel, const PlainCall& call, const coll::Route& route)
      : route_(route), machine_(make_flat<Kind>(channel, call, route.is_lenient)) {}

  [[gnu::flatten]] Progress advance() override {
    machine_.assume_plain(Kind);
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
  X(gather)                  \
  X(allgather) X(alltoall) X(reduce) X(allreduce) X(reduce_scatter_block) X(scan) X(exscan)

}  // namespace

// Counts the call if it is for the MPI. The general path opens the channel, where a failure to do
// so revokes the call.
template <Op Kind>
PlainOutcome Dispatcher::admit_plain(const PlainCall& call) {
  if (!channel_ || !group_->is_flat(Kind, call.bytes)) {
    if (!group_->shortcuts(Kind).mpi.contains(call.bytes)) return PlainOutcome::declined;
    begin_call();
    return PlainOutcome::for_mpi;
  }
  if (call.bytes == 0 && Kind != Op::barrier) return PlainOutcome::declined;
  const bool needs_buffer = is_lenient_ && coll::only_sends(Kind, channel_->place(), call.root) &&
                            call.bytes <= coll::node_eager_limit_bytes &&
                            !Flat::has_room_now(*channel_, Kind, call.bytes);
  return needs_buffer ? PlainOutcome::declined : PlainOutcome::taken;
}

template <Op Kind>
[[gnu::flatten]] PlainOutcome Dispatcher::run_plain(const PlainCall& call) {
  const PlainOutcome outcome = admit_plain<Kind>(call);
  if (outcome != PlainOutcome::taken) return outcome;
  try {
    begin_call();
    {
      Flat machine = make_flat<Kind>(*channel_, call, is_lenient_);
      progress_.run(machine, [&] {
        throw_if_revoked();
        machine.require_source();
      });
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
  const PlainOutcome outcome = admit_plain<Kind>(call);
  if (outcome != PlainOutcome::taken) return outcome;
  try {
    begin_call();
    progress_.start(request, lane_, std::make_unique<FlatWork<Kind>>(*channel_, call, route()));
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
