#include "runtime/dispatcher.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "coll/announced_blocks.hpp"
#include "coll/buffered_send.hpp"
#include "coll/direct.hpp"
#include "coll/flat.hpp"
#include "coll/gpu_fold.hpp"
#include "coll/machine_work.hpp"
#include "coll/measured_blocks.hpp"
#include "coll/staging.hpp"

namespace copse::runtime {
namespace {

using namespace std::chrono_literals;
using coll::Choice;
using coll::Collective;

// A collective of one rank, or of no bytes.
class LocalCopy {
 public:
  static constexpr bool uses_messages = false;

  LocalCopy(const Collective& call, Doorbell& doorbell) : call_(call), doorbell_(doorbell) {}

  Progress advance() const {
    if (call_.bytes > 0 && call_.op != Op::bcast && call_.op != Op::exscan && !call_.in_place) {
      copy(call_.input, call_.output.excerpt(0, call_.input.bytes()));
    }
    return Progress::done;
  }
  Doorbell& doorbell() const { return doorbell_; }

 private:
  const Collective& call_;
  Doorbell& doorbell_;
};

}  // namespace

Dispatcher::Dispatcher(Runtime& runtime, std::shared_ptr<const coll::Group> group,
                       std::uint64_t context, bool is_lenient)
    : runtime_(runtime),
      progress_(runtime.progress()),
      router_(runtime.router()),
      group_(std::move(group)),
      context_(context),
      is_lenient_(is_lenient),
      reduces_on_gpus_(runtime.settings().takes_gpu_buffers() && !runtime.settings().reproducible),
      moves_in_background_(router_ == nullptr || router_->moves_in_background() ||
                           group_->nodes().count() == 1) {}

Dispatcher::Dispatcher(Runtime& runtime) : Dispatcher(runtime, runtime.make_world_group(), 0) {}

Dispatcher::Dispatcher(Dispatcher& parent, ForPersistentCall)
    : Dispatcher(parent.runtime_, parent.group_,
                 mix(mix(parent.context_, digest("persistent")), ++parent.calls_),
                 parent.is_lenient_) {}

node::Channel& Dispatcher::open_channel() {
  PooledVector<node::Channel::Peer> peers;
  const Call own{.rank = rank(), .nodes = &group_->nodes()};
  for (const int member : own.node_ranks())
    peers.push_back({member, runtime_.placement().place_of(group_->members()[member])});
  channel_ = make_pooled<node::Channel>(router_->directory(), context_, peers,
                                        group_->nodes().place_of(rank()));
  return *channel_;
}

inline coll::Situation Dispatcher::count_call(const Collective& call) {
  begin_call();
  const bool is_known = traits(call.op).shape != Shape::unknown;
  Situation situation = group_->situation(call.op, is_known ? call.bytes : 0);
  if (call.reduction != nullptr) {
    situation.element_bytes = std::max<std::size_t>(call.reduction->element_bytes, 1);
    if (!call.reduction->commutative) situation.root = call.root;
    situation.needs_whole_vector = call.reduction->needs_whole_vector;
    situation.has_programs_operator = call.reduction->context != nullptr;
    situation.exact = call.reduction->exact;
    situation.commutative = call.reduction->commutative;
  }
  return situation;
}

// Call it only inside a catch block.
void Dispatcher::revoke_current_call() const {
  if (router_ != nullptr) route().revoke(Error::current());
}

bool Dispatcher::is_local_copy(const Collective& call) const {
  return (size() == 1 && !is_among_neighbors(call.op)) || call.is_empty_on_all_ranks();
}

// For a call that the flat kernel does not run. A block that goes straight to its receiver, even if
// it is shorter, needs none.
bool Dispatcher::needs_announcement(Situation situation, const Choice& choice) const {
  if (!is_lenient_ || (situation.op != Op::scatter && situation.op != Op::gather)) return false;
  situation.bytes = 1;
  return !choice.is_built_in("linear") || !group_->choose(situation).is_built_in("linear");
}

// All ranks agree on this, even if some have more room than is sent.
bool Dispatcher::uses_channel(const Collective& call, const Situation& situation,
                              const Choice& choice) const {
  return !is_local_copy(call) &&
         (choice.shares_memory() ||
          (coll::has_hierarchy(group_->nodes()) && needs_announcement(situation, choice)));
}

// Gives `use` a function that makes the chosen state machine from the arguments.
void Dispatcher::dispatch(const Collective& call, const Situation& situation, const Choice& choice,
                          const coll::Route& route, auto use) {
  using Arguments = const Collective&;
  coll::WorkspacePool& workspaces = runtime_.workspaces();
  if (is_local_copy(call))
    return use([&](Arguments given) { return LocalCopy(given, router_->doorbell()); });
  if (coll::Flat::runs(choice.plan, size(), call))
    return use([&](Arguments given) { return coll::Flat(channel(), given, is_lenient_); });
  node::Channel* const shared = uses_channel(call, situation, choice) ? &channel() : nullptr;
  if (choice.plan.algorithm->lengths != Algorithm::Lengths::own) {
    return use([&](Arguments given) {
      return coll::MeasuredBlocks(given, choice.plan, *group_, route, workspaces, channel());
    });
  }
  if (needs_announcement(situation, choice)) {
    return use([&](Arguments given) {
      return coll::AnnouncedBlocks(given, choice.plan, situation, *group_, route, workspaces,
                                   shared);
    });
  }
  if (coll::Direct::runs(choice.plan, size(), call))
    return use([&](Arguments given) { return coll::Direct(given, choice.plan, route); });
  use([&](Arguments given) {
    return coll::Executor(given, choice.plan, route, workspaces,
                          shared != nullptr ? coll::Turn(*shared) : coll::Turn());
  });
}

// A machine with messages looks for a revocation itself, since it must first give up its transfers.
void Dispatcher::execute(const Collective& call, const Situation& situation, const Choice& choice) {
  const coll::AdaptedCall adapted(call, choice, rank());
  dispatch(adapted.call(), situation, choice, route(), [&](auto make) {
    auto machine = make(adapted.call());
    progress_.run(machine, [&] {
      if (!decltype(machine)::uses_messages) throw_if_revoked();
      if constexpr (std::is_same_v<decltype(machine), coll::Flat>) machine.require_source();
    });
  });
  adapted.deliver();
}

Choice Dispatcher::execute_with_gpus(const Collective& call, const Situation& situation,
                                     const Choice& choice) {
  const auto run_schedule = [&](const Collective& step, std::string_view name) {
    const Algorithm& algorithm = group_->selector().catalogue().find(step.op, name);
    coll::Executor executor(step, {&algorithm, algorithm.defaults}, route(), runtime_.workspaces());
    ++calls_;
    progress_.run(executor);
  };
  if (reduces_on_gpus_ && !choice.by_user && suits_gpu_fold(call, size()) &&
      fold_on_gpus(call, *group_, run_schedule))
    return coll::gpu_fold_choice(call.op);
  const coll::Staging staging(call, rank());
  execute(staging.call(), situation, choice);
  staging.deliver();
  return choice;
}

// Whether the direct kernel runs the call, and may read its input as it is.
bool Dispatcher::is_direct(const Collective& call, const Situation& situation,
                           const Choice& choice) const {
  return !call.may_be_on_gpu && !reduces_on_gpus_ && !is_local_copy(call) &&
         coll::Direct::runs(choice.plan, size(), call) && !needs_announcement(situation, choice);
}

// Gives a direct call's blocks a head start, before anything is set up for it. True if this rank
// has then nothing left to send. It tries for so long where a receiver in the node has no room,
// since one that is only just behind makes some sooner than a buffered send would end.
bool Dispatcher::send_at_once(const Collective& call, Choice& choice, Clock::duration patience) {
  if (coll::Direct::send_at_once(call, choice.plan, route())) return true;
  if (group_->nodes().count() > 1 || !progress_.policy().spin || !needs_buffering(call, choice))
    return false;
  for (const Clock::time_point deadline = Clock::now() + patience; Clock::now() < deadline;) {
    // Each look at the receiver's queue takes a cache line from it.
    for (Backoff backoff(progress_.policy(), router_->doorbell()); backoff.spin();) {
    }
    progress_.poll_node();
    if (coll::Direct::send_at_once(call, choice.plan, route())) return true;
  }
  return false;
}

// Whether this rank must be able to leave the call early, and might have to wait in it.
bool Dispatcher::needs_buffering(const Collective& call, const Choice& choice) {
  if (!is_lenient_ || size() == 1 || call.is_empty_on_all_ranks() ||
      choice.plan.algorithm->lengths != Algorithm::Lengths::own || !may_run_ahead(call, *group_)) {
    return false;
  }
  return !coll::Flat::runs(choice.plan, size(), call) ||
         !coll::Flat::has_room_now(channel(), call.op, call.bytes);
}

Choice Dispatcher::run(const Collective& call) try {
  const Situation situation = count_call(call);
  Choice choice = group_->choose(situation);
  if (choice.kind() == Algorithm::Kind::mpi) return choice;
  const bool has_sent = is_direct(call, situation, choice) && send_at_once(call, choice, 50us);
  if (has_sent && !coll::AdaptedCall::is_needed(call)) {
    coll::Direct rest(call, choice.plan, route());
    progress_.run(rest);
  } else if (!has_sent && needs_buffering(call, choice)) {
    Request request;
    launch(call, situation, choice, Buffering::blocking, request);
    progress_.wait(request);
    if (const std::optional<Error>& error = request.error()) throw Error(*error);
  } else if (call.may_be_on_gpu || reduces_on_gpus_) {
    choice = execute_with_gpus(call, situation, choice);
  } else {
    execute(call, situation, choice);
  }
  progress_.catch_up();
  return choice;
} catch (...) {
  revoke_current_call();
  throw;
}

// Counts the call. The program may block in the MPI until a request has moved on another rank.
Dispatcher::Planned Dispatcher::plan_request(const Collective& call) {
  const Situation situation = count_call(call);
  const Choice& choice = group_->choose(situation);
  if (choice.kind() == Algorithm::Kind::mpi) return {situation, choice};
  if (moves_in_background_) return {situation, choice, is_direct(call, situation, choice)};
  return {situation,
          group_->selector().leave_to_mpi(call.op, "between nodes it needs MPI_THREAD_MULTIPLE")};
}

// A buffered send posts all its messages at once if it could post none from the background.
void Dispatcher::launch(const Collective& call, const Situation& situation, Choice choice,
                        Buffering buffering, Request& request) {
  const bool is_buffered = buffering != Buffering::none;
  const bool shares_memory = uses_channel(call, situation, choice);
  if (shares_memory) channel();  // which a buffered send keeps open
  choice.plan.opens_all_rounds = is_buffered && !moves_in_background_;
  progress_.start(&request, shares_memory ? &lane_ : nullptr,
                  [&](p2p::CompletionListener& listener) -> std::unique_ptr<coll::Work> {
                    const auto make_work = [&, with = route(&listener)](const Collective& given) {
                      std::unique_ptr<coll::Work> work;
                      dispatch(given, situation, choice, with, [&](auto make) {
                        work = std::make_unique<coll::MachineWork<decltype(make(given))>>(
                            given, choice, with, make);
                      });
                      return work;
                    };
                    if (call.may_be_on_gpu)
                      return std::make_unique<coll::StagedWork>(call, rank(), make_work);
                    if (!is_buffered) return make_work(call);
                    const coll::BufferedSend::Options options{
                        buffering == Buffering::blocking, moves_in_background_,
                        router_->host() != nullptr && group_->nodes().count() > 1};
                    return std::make_unique<coll::BufferedSend>(
                        call, group_, channel_, runtime_.buffered_load(), options, make_work);
                  });
}

void Dispatcher::start_planned(const Collective& call, const Planned& planned, Request& request) {
  Choice choice = planned.choice;
  const auto patience = progress_.has_tasks() ? 0us : 2us;
  const bool has_sent = planned.is_direct && send_at_once(call, choice, patience);
  const bool is_buffered = !has_sent && needs_buffering(call, choice);
  launch(call, planned.situation, choice, is_buffered ? Buffering::nonblocking : Buffering::none,
         request);
}

Choice Dispatcher::start(const Collective& call, Request& request) try {
  const Planned planned = plan_request(call);
  if (planned.choice.kind() != Algorithm::Kind::mpi) start_planned(call, planned, request);
  return planned.choice;
} catch (...) {
  revoke_current_call();
  throw;
}

void Dispatcher::start_again(const Collective& call, const Planned& planned, Request& request) try {
  begin_call();
  start_planned(call, planned, request);
} catch (...) {
  revoke_current_call();
  throw;
}

}  // namespace copse::runtime
