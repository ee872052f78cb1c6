#include "runtime/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "coll/announced_blocks.hpp"
#include "coll/buffered_send.hpp"
#include "coll/gpu_fold.hpp"
#include "coll/machine_work.hpp"
#include "coll/shm/dispatch.hpp"
#include "coll/staging.hpp"

namespace copse::runtime {
namespace {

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
                           group_->nodes().count() == 1) {
  begin_without_shm();
}

Dispatcher::Dispatcher(Runtime& runtime) : Dispatcher(runtime, runtime.make_world_group(), 0) {
  set_up_shared_memory();
}

Dispatcher::Dispatcher(Dispatcher& parent, ForPersistentCall)
    : Dispatcher(parent.runtime_, parent.group_,
                 mix(mix(parent.context_, digest("persistent")), ++parent.calls_),
                 parent.is_lenient_) {
  is_persistent_ = true;
  next_setup_call_ = 0;
}

inline coll::Situation Dispatcher::count_call(const Collective& call) {
  begin_call();
  const bool is_known = traits(call.op).shape != Shape::unknown;
  Situation situation{.op = call.op,
                      .ranks = size(),
                      .bytes = is_known ? call.bytes : 0,
                      .nodes = &group_->nodes()};
  if (call.reduction != nullptr) {
    situation.element_bytes = std::max<std::size_t>(call.reduction->element_bytes, 1);
    if (!call.reduction->commutative) situation.root = call.root;
    situation.needs_whole_vector = call.reduction->needs_whole_vector;
    situation.exact = call.reduction->exact;
    situation.commutative = call.reduction->commutative;
  }
  return situation;
}

// Call it only inside a catch block.
void Dispatcher::revoke_current_call() const {
  if (router_ != nullptr) route().revoke(Error::current());
}

// Whether each block of a scatter or gather goes straight to its receiver, even if it is shorter.
bool Dispatcher::is_direct(Situation situation, const Choice& choice) const {
  situation.bytes = 1;
  return choice.is_built_in("linear") && group_->choose(situation).is_built_in("linear");
}

// Gives `use` a function that makes the chosen state machine from the arguments.
void Dispatcher::dispatch(const Collective& call, const Situation& situation, const Choice& choice,
                          const coll::Route& route, auto use) {
  using Arguments = const Collective&;
  const Op op = call.op;
  if ((size() == 1 && !is_among_neighbors(op)) || call.is_empty_on_all_ranks())
    return use([&](Arguments given) { return LocalCopy(given, router_->doorbell()); });
  if (choice.kind() == Algorithm::Kind::shared_memory)
    return coll::shm::dispatch(setup_->channel(), call, use);
  if (is_lenient_ && (op == Op::scatter || op == Op::gather) && !is_direct(situation, choice)) {
    return use([&](Arguments given) {
      return coll::AnnouncedBlocks(given, choice.plan, situation, *group_, route,
                                   runtime_.workspaces());
    });
  }
  use([&](Arguments given) {
    return coll::Executor(given, choice.plan, route, runtime_.workspaces());
  });
}

// A machine with messages looks for a revocation itself, since it must first give up its transfers.
void Dispatcher::execute(const Collective& call, const Situation& situation, const Choice& choice) {
  const coll::AdaptedCall adapted(call, choice, rank());
  dispatch(adapted.call(), situation, choice, route(), [&](auto make) {
    auto machine = make(adapted.call());
    progress_.run(machine, [&] {
      if (!decltype(machine)::uses_messages) throw_if_revoked();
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

// Whether this rank must be able to leave the call early, and might have to wait in it.
bool Dispatcher::needs_buffering(const Collective& call, Situation situation,
                                 std::optional<ShmState> shm) const {
  if (!is_lenient_ || size() == 1 || call.is_empty_on_all_ranks() || !may_run_ahead(call, *group_))
    return false;
  if (choose(situation, ShmState::available).kind() != Algorithm::Kind::shared_memory) return true;
  // Only a machine with messages can tell when a rank has received all that it will.
  return traits(call.op).rooted &&
         (shm != ShmState::available ||
          !coll::shm::can_send_at_once(setup_->channel(), call.op, call.bytes));
}

Choice Dispatcher::run(const Collective& call) try {
  Situation situation = count_call(call);
  if (shm_state_ != ShmState::available) seek_shm_for_blocking_call(situation);
  Choice choice = choose(situation, shm_state_);
  if (choice.kind() == Algorithm::Kind::mpi) return choice;
  const std::optional<ShmState> shm = shm_for(call, situation);
  if (needs_buffering(call, situation, shm)) {
    Request request;
    choice = launch(call, situation, shm, Buffering::blocking, request);
    progress_.wait(request);
    if (const std::optional<Error>& error = request.error()) throw Error(*error);
  } else {
    if (is_setting_up_) choice = choose(situation, shm ? *shm : await_setup());
    if (call.may_be_on_gpu || reduces_on_gpus_) {
      choice = execute_with_gpus(call, situation, choice);
    } else {
      execute(call, situation, choice);
    }
  }
  progress_.catch_up();
  return choice;
} catch (...) {
  revoke_current_call();
  throw;
}

// The program may block in the MPI until a request has moved on another rank. Whether the MPI gets
// the call depends on `shm_state_` alone, and not on what this rank has heard of a set-up.
Choice Dispatcher::choose_for_request(Situation& situation) const {
  const Choice& choice = choose(situation, shm_state_);
  if (moves_in_background_ || choice.kind() == Algorithm::Kind::mpi) return choice;
  return group_->selector().leave_to_mpi(situation.op,
                                         "between nodes it needs MPI_THREAD_MULTIPLE");
}

// A persistent call cannot change hands later. So it waits for its shared memory if the MPI would
// have to run it without that, and otherwise leaves the set-up to its first start.
Choice Dispatcher::prepare(const Collective& call) {
  Situation situation = count_call(call);
  if (choose(situation, shm_state_).kind() == Algorithm::Kind::mpi) settle_shm(situation);
  return choose_for_request(situation);
}

// A buffered send posts all its messages at once if it could post none from the background.
std::unique_ptr<coll::Work> Dispatcher::machine_work(const Collective& call, Situation situation,
                                                     ShmState shm, const coll::Route& route,
                                                     bool is_buffered) {
  Choice choice = choose(situation, shm);
  choice.plan.opens_all_rounds = is_buffered && !moves_in_background_;
  std::unique_ptr<coll::Work> work;
  dispatch(call, situation, choice, route, [&](auto make) {
    work = std::make_unique<coll::MachineWork<decltype(make(call))>>(call, choice, route, make);
  });
  return work;
}

// `shm` is null while the call depends on a set-up whose outcome this rank has not heard.
Choice Dispatcher::launch(const Collective& call, Situation situation, std::optional<ShmState> shm,
                          Buffering buffering, Request& request) {
  const bool is_buffered = buffering != Buffering::none;
  const Choice choice = choose(situation, shm.value_or(ShmState::available));
  const bool uses_channel = choice.kind() == Algorithm::Kind::shared_memory;
  progress_.start(
      &request, uses_channel ? &lane_ : nullptr,
      [&](p2p::CompletionListener& listener) -> std::unique_ptr<coll::Work> {
        const auto make_work = [&](const Collective& given) -> std::unique_ptr<coll::Work> {
          const auto with = [&](ShmState state) {
            return machine_work(given, situation, state, route(&listener), is_buffered);
          };
          if (shm) return with(*shm);
          return std::make_unique<coll::TentativeWork>(setup_, with(ShmState::available),
                                                       with(ShmState::exhausted));
        };
        if (call.may_be_on_gpu) return std::make_unique<coll::StagedWork>(call, rank(), make_work);
        if (!is_buffered) return make_work(call);
        const coll::BufferedSend::Options options{
            buffering == Buffering::blocking, moves_in_background_,
            router_->host() != nullptr && group_->nodes().count() > 1};
        return std::make_unique<coll::BufferedSend>(call, group_, setup_, runtime_.buffered_load(),
                                                    options, make_work);
      });
  return choice;
}

Choice Dispatcher::start(const Collective& call, Request& request) try {
  Situation situation = count_call(call);
  const Choice choice = choose_for_request(situation);
  if (choice.kind() == Algorithm::Kind::mpi) return choice;
  set_up_in_background(situation);
  const std::optional<ShmState> shm = shm_for(call, situation);
  const bool is_buffered = needs_buffering(call, situation, shm);
  return launch(call, situation, shm, is_buffered ? Buffering::nonblocking : Buffering::none,
                request);
} catch (...) {
  revoke_current_call();
  throw;
}

}  // namespace copse::runtime
