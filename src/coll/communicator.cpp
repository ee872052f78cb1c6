#include "coll/communicator.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "coll/announced_blocks.hpp"
#include "coll/buffered_send.hpp"
#include "coll/gpu_fold.hpp"
#include "coll/shm/dispatch.hpp"
#include "coll/staging.hpp"
#include "coll/work.hpp"

namespace copse::coll {
namespace {

using Kind = Algorithm::Kind;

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

std::shared_ptr<const Team> all_ranks(const Engine& engine) {
  std::vector<int> members(engine.ranks());
  std::iota(members.begin(), members.end(), 0);
  return std::make_shared<const Team>(engine, std::move(members));
}

}  // namespace

Communicator::Communicator(Engine& engine)
    : Communicator(engine, all_ranks(engine), world_context) {
  claim_slots();
}

Communicator::Communicator(Engine& engine, std::shared_ptr<const Team> team, std::uint64_t context,
                           bool is_lenient)
    : runtime_(engine.runtime()),
      team_(std::move(team)),
      context_(context),
      is_lenient_(is_lenient),
      folds_on_gpus_(engine.settings().takes_gpu_buffers() && !engine.settings().reproducible) {
  begin_without_slots();
}

Communicator::Communicator(Communicator& parent, Branch)
    : runtime_(parent.runtime_),
      team_(parent.team_),
      context_(mix(mix(parent.context_, digest("branch")), ++parent.calls_)),
      is_lenient_(parent.is_lenient_),
      folds_on_gpus_(parent.folds_on_gpus_),
      started_form_(Form::persistent) {
  begin_without_slots();
}

inline Situation Communicator::count_call(const Collective& collective) {
  begin_call();
  const bool is_known = traits(collective.op).shape != Shape::unknown;
  Situation situation{.op = collective.op,
                      .ranks = size(),
                      .bytes = is_known ? collective.bytes : 0,
                      .nodes = &team_->nodes()};
  if (collective.reduction != nullptr) {
    situation.element_bytes = std::max<std::size_t>(collective.reduction->element_bytes, 1);
    if (!collective.reduction->commutative) situation.root = collective.root;
    situation.needs_whole_vector = collective.reduction->needs_whole_vector;
    situation.exact = collective.reduction->exact;
    situation.commutative = collective.reduction->commutative;
  }
  return situation;
}

Route Communicator::route() const {
  return {runtime_->transport, team_->members(), team_->nodes(), rank(), context_, calls_,
          is_lenient_};
}

// Call it only inside a catch block.
void Communicator::revoke_current_call() const {
  if (runtime_ != nullptr) route().revoke(Error::current());
}

// Whether each block of a scatter or gather goes straight to its receiver, even if it is shorter.
bool Communicator::is_direct(Situation situation, const Choice& choice) const {
  situation.bytes = 1;
  return choice.is_built_in("linear") && team_->choose(situation).is_built_in("linear");
}

// Gives `use` a function that makes the chosen state machine from the arguments.
void Communicator::dispatch(const Collective& collective, const Situation& situation,
                            const Choice& choice, auto use) {
  using Arguments = const Collective&;
  const Op op = collective.op;
  if ((size() == 1 && !is_among_neighbors(op)) || collective.is_empty_on_all_ranks()) {
    return use([&](Arguments call) { return LocalCopy(call, runtime_->transport.doorbell()); });
  }
  if (choice.kind() == Kind::shared_memory)
    return shm::dispatch(search_->channel(), collective, use);
  if (is_lenient_ && (op == Op::scatter || op == Op::gather) && !is_direct(situation, choice)) {
    return use([&](Arguments call) {
      return AnnouncedBlocks(call, choice.plan, situation, *team_, route(), runtime_->workspaces);
    });
  }
  use([&](Arguments call) { return Executor(call, choice.plan, route(), runtime_->workspaces); });
}

// A machine with messages looks for a revocation itself, since it must first give up its transfers.
void Communicator::execute(const Collective& collective, const Situation& situation,
                           const Choice& choice) {
  const AdaptedCall adapted(collective, choice, rank());
  dispatch(adapted.call(), situation, choice, [&](auto make) {
    auto machine = make(adapted.call());
    runtime_->scheduler.run(machine, [&] {
      if (!decltype(machine)::uses_messages) throw_if_revoked();
    });
  });
  adapted.deliver();
}

Choice Communicator::execute_with_gpus(const Collective& collective, const Situation& situation,
                                       const Choice& choice) {
  const auto run_schedule = [&](const Collective& step, std::string_view name) {
    const Algorithm& algorithm = team_->selector().catalogue().find(step.op, name);
    Executor executor(step, {&algorithm, algorithm.defaults}, route(), runtime_->workspaces);
    ++calls_;
    runtime_->scheduler.run(executor);
  };
  if (folds_on_gpus_ && !choice.by_user && suits_gpu_fold(collective, size()) &&
      fold_on_gpus(collective, *team_, run_schedule)) {
    return gpu_fold_choice(collective.op);
  }
  const Staging staging(collective, rank());
  execute(staging.call(), situation, choice);
  staging.deliver();
  return choice;
}

// Whether this rank must be able to leave the call early, and might have to wait in it.
bool Communicator::needs_buffering(const Collective& collective, Situation situation,
                                   std::optional<Slots> slots) const {
  if (!is_lenient_ || size() == 1 || collective.is_empty_on_all_ranks() ||
      !may_run_ahead(collective, *team_)) {
    return false;
  }
  if (choose(situation, Slots::available).kind() != Kind::shared_memory) return true;
  // Only a machine with messages can tell when a rank has received all that it will.
  return traits(collective.op).rooted &&
         (slots != Slots::available ||
          !shm::can_send_at_once(search_->channel(), collective.op, collective.bytes));
}

Choice Communicator::run(const Collective& collective) try {
  Situation situation = count_call(collective);
  if (slots_ != Slots::available) seek_slots_for_blocking_call(situation);
  Choice choice = choose(situation, slots_);
  if (choice.kind() == Kind::mpi) return choice;
  const std::optional<Slots> slots = slots_for(collective, situation);
  if (needs_buffering(collective, situation, slots)) {
    const Begun begun = launch(collective, situation, slots, {});
    begun.request->wait();
    choice = begun.choice;
  } else {
    if (is_searching_) choice = choose(situation, slots ? *slots : await_search());
    if (collective.may_be_on_gpu || folds_on_gpus_) {
      choice = execute_with_gpus(collective, situation, choice);
    } else {
      execute(collective, situation, choice);
    }
  }
  runtime_->scheduler.catch_up();
  return choice;
} catch (...) {
  revoke_current_call();
  throw;
}

// A persistent call cannot change hands later. So it waits for its slots if the MPI would have to
// run it without them, and otherwise leaves the search to its first start.
Choice Communicator::prepare(const Collective& collective) {
  Situation situation = count_call(collective);
  if (choose(situation, slots_).kind() == Kind::mpi) settle_slots(situation);
  return choose(situation, slots_);
}

std::unique_ptr<Request::Work> Communicator::machine_work(const Collective& collective,
                                                          Situation situation, Slots slots) {
  const Choice choice = choose(situation, slots);
  std::unique_ptr<Request::Work> work;
  dispatch(collective, situation, choice, [&](auto make) {
    work = std::make_unique<MachineWork<decltype(make(collective))>>(collective, choice, route(),
                                                                     make);
  });
  return work;
}

std::unique_ptr<Request::Work> Communicator::work_for(const Collective& collective,
                                                      const Situation& situation,
                                                      std::optional<Slots> slots) {
  if (slots) return machine_work(collective, situation, *slots);
  return std::make_unique<TentativeWork>(search_,
                                         machine_work(collective, situation, Slots::available),
                                         machine_work(collective, situation, Slots::exhausted));
}

Communicator::Begun Communicator::launch(const Collective& collective, Situation situation,
                                         std::optional<Slots> slots, Request::Notifier notifier) {
  const auto make_work = [&](const Collective& call) { return work_for(call, situation, slots); };
  std::unique_ptr<Request::Work> work;
  if (collective.may_be_on_gpu) {
    work = std::make_unique<StagedWork>(collective, rank(), make_work);
  } else if (needs_buffering(collective, situation, slots)) {
    work =
        std::make_unique<BufferedSend>(collective, team_, search_, runtime_->background, make_work);
  } else {
    work = make_work(collective);
  }
  const Choice choice = choose(situation, slots.value_or(Slots::available));
  return {std::make_unique<Request>(runtime_->scheduler, collective.op, std::move(work),
                                    std::move(notifier)),
          choice};
}

// Whether the MPI gets the call depends on `slots_` alone, and not on what this rank has heard.
Communicator::Begun Communicator::start(const Collective& collective,
                                        Request::Notifier notifier) try {
  Situation situation = count_call(collective);
  const Choice choice = choose(situation, slots_);
  if (choice.kind() == Kind::mpi) return {nullptr, choice};
  search_in_background(situation);
  return launch(collective, situation, slots_for(collective, situation), std::move(notifier));
} catch (...) {
  revoke_current_call();
  throw;
}

}  // namespace copse::coll
