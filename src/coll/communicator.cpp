#include "coll/communicator.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "coll/gpu_fold.hpp"
#include "coll/shm/dispatch.hpp"
#include "coll/staging.hpp"
#include "coll/work.hpp"

namespace copse::coll {
namespace {

using Kind = Algorithm::Kind;

// Agreeing on slots costs about as much as a few calls by messages, and many communicators are
// freed after fewer. One long call repays it at once.
constexpr std::uint64_t calls_before_slots = 8;
constexpr std::size_t bytes_worth_slots = 64 * kib;
constexpr std::uint64_t calls_between_slot_searches = 1024;
// However many persistent calls a program has, some boards are left for its communicators.
constexpr int boards_for_persistent_calls = 2 * shm::BoardPool::board_count / 3;

// A collective of one rank, or of no bytes.
class LocalCopy {
 public:
  static constexpr bool uses_messages = false;

  LocalCopy(const Collective& call, Doorbell& doorbell) : call_(call), doorbell_(doorbell) {}

  Progress advance() const {
    if (call_.bytes > 0 && call_.op != Op::bcast && call_.op != Op::exscan && !call_.in_place) {
      copy(call_.input, call_.output);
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

Slots initial_slots(const Nodes& nodes) {
  if (nodes.count() > 1) return Slots::several_nodes;
  return nodes.largest() == 1 ? Slots::available : Slots::not_yet;  // one rank needs none
}

}  // namespace

Communicator::Communicator(Engine& engine)
    : Communicator(engine, all_ranks(engine), world_context) {
  claim_slots();
}

void Communicator::claim_slots() {
  if (runtime_ == nullptr || slots_ != Slots::not_yet) return;
  begin_search();
  runtime_->scheduler.run(*search_);
  settle_slots({});
}

Communicator::Communicator(Engine& engine, std::shared_ptr<const Team> team, std::uint64_t context)
    : runtime_(engine.runtime()),
      team_(std::move(team)),
      context_(context),
      folds_on_gpus_(engine.settings().takes_gpu_buffers() && !engine.settings().reproducible),
      slots_(initial_slots(team_->nodes())),
      next_slot_search_(calls_before_slots) {}

Communicator::Communicator(Communicator& parent, Branch)
    : runtime_(parent.runtime_),
      team_(parent.team_),
      context_(mix(mix(parent.context_, digest("branch")), ++parent.calls_)),
      folds_on_gpus_(parent.folds_on_gpus_),
      started_form_(Form::persistent),
      slots_(initial_slots(team_->nodes())),
      next_slot_search_(0) {}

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
    situation.exact = collective.reduction->exact;
    situation.commutative = collective.reduction->commutative;
  }
  return situation;
}

bool Communicator::are_slots_due(Situation situation) const {
  if (is_searching_ || (slots_ != Slots::not_yet && slots_ != Slots::exhausted)) return false;
  const Choice wish = choose(situation, Slots::available);
  const bool is_urgent =
      slots_ == Slots::not_yet && (wish.by_user || situation.bytes >= bytes_worth_slots);
  return wish.kind() == Kind::shared_memory && (is_urgent || calls_ > next_slot_search_);
}

void Communicator::begin_search() {
  const int boards =
      started_form_ == Form::persistent ? boards_for_persistent_calls : shm::BoardPool::board_count;
  search_ = std::make_shared<SlotSearch>(runtime_->boards, boards, team_->selector().catalogue(),
                                         route(calls_++), runtime_->workspaces);
  is_searching_ = true;
  next_slot_search_ = calls_ + calls_between_slot_searches;
}

// For a call that may wait for the other ranks, which it then does on all of them.
void Communicator::settle_slots(const Situation& situation) {
  if (are_slots_due(situation)) {
    begin_search();
    runtime_->scheduler.run(*search_);
  }
  if (!std::exchange(is_searching_, false)) return;
  runtime_->scheduler.wait_until(search_->doorbell(),
                                 [&] { return search_->outcome() != Slots::not_yet; });
  slots_ = search_->outcome();
}

Route Communicator::route(std::uint64_t call_number) const {
  return {runtime_->transport, team_->members(), team_->nodes(), rank(), context_, call_number};
}

// Gives `use` a function that makes the chosen state machine from the arguments.
void Communicator::dispatch(const Collective& collective, const Choice& choice, auto use) {
  using Arguments = const Collective&;
  if ((size() == 1 && !is_among_neighbors(collective.op)) || collective.is_empty_on_all_ranks()) {
    return use([&](Arguments call) { return LocalCopy(call, runtime_->transport.doorbell()); });
  }
  if (choice.kind() == Kind::schedule) {
    return use([&](Arguments call) {
      return Executor(call, choice.plan, route(calls_), runtime_->workspaces);
    });
  }
  shm::dispatch(search_->channel(), collective, use);
}

void Communicator::keep_failure() { failure_.keep(Error::current()); }

void Communicator::execute(const Collective& collective, const Choice& choice) {
  if (needs_detaching(collective)) {
    Scratch room;
    return execute(detached(collective, room), choice);
  }
  dispatch(collective, choice, [&](auto make) {
    auto machine = make(collective);
    runtime_->scheduler.run(machine);
  });
}

Choice Communicator::execute_with_gpus(const Collective& collective, const Choice& choice) {
  const auto run_schedule = [&](const Collective& step, std::string_view name) {
    const Algorithm& algorithm = team_->selector().catalogue().find(step.op, name);
    Executor executor(step, {&algorithm, algorithm.defaults}, route(calls_++),
                      runtime_->workspaces);
    runtime_->scheduler.run(executor);
  };
  if (folds_on_gpus_ && !choice.by_user && suits_gpu_fold(collective, size()) &&
      fold_on_gpus(collective, *team_, run_schedule)) {
    return gpu_fold_choice(collective.op);
  }
  const Staging staging(collective, rank());
  execute(staging.call(), choice);
  staging.deliver();
  return choice;
}

Choice Communicator::run(const Collective& collective) try {
  Situation situation = count_call(collective);
  if (slots_ != Slots::available) settle_slots(situation);
  const Choice& remembered = choose(situation, slots_);
  if (remembered.kind() == Kind::mpi) return remembered;
  Choice choice = remembered;  // a notifier may choose again meanwhile
  if (collective.may_be_on_gpu || folds_on_gpus_) {
    choice = execute_with_gpus(collective, choice);
  } else {
    execute(collective, choice);
  }
  end_blocking_call();
  return choice;
} catch (...) {
  keep_failure();
  throw;
}

// A persistent call cannot change hands later. So it waits for its slots if the MPI would have to
// run it without them, and otherwise leaves the search to its first start.
Choice Communicator::prepare(const Collective& collective) {
  Situation situation = count_call(collective);
  if (choose(situation, slots_).kind() == Kind::mpi) settle_slots(situation);
  return choose(situation, slots_);
}

std::unique_ptr<Request::Work> Communicator::work_for(const Collective& collective,
                                                      const Choice& choice) {
  std::unique_ptr<Request::Work> work;
  dispatch(collective, choice, [&](auto make) {
    work = std::make_unique<MachineWork<decltype(make(collective))>>(
        collective, runtime_->transport.endpoint(), failure_, make);
  });
  return work;
}

std::unique_ptr<Request::Work> Communicator::work_during_search(const Collective& collective,
                                                                Situation situation, bool leads) {
  const Slots outcome = search_->outcome();
  if (outcome != Slots::not_yet) return work_for(collective, choose(situation, outcome));
  return std::make_unique<TentativeWork>(search_, leads,
                                         work_for(collective, choose(situation, Slots::available)),
                                         work_for(collective, choose(situation, Slots::exhausted)));
}

// The call has been counted, so a rank whose GPU fails is out of step.
std::unique_ptr<Request::Work> Communicator::staged_work(const Collective& collective,
                                                         auto make_work) try {
  return std::make_unique<StagedWork>(collective, rank(), make_work);
} catch (...) {
  keep_failure();
  throw;
}

// Whether the MPI gets the call depends on `slots_` alone, and not on what this rank has heard.
Communicator::Begun Communicator::start(const Collective& collective, Request::Notifier notifier) {
  Situation situation = count_call(collective);
  const Choice choice = choose(situation, slots_);
  if (choice.kind() == Kind::mpi) return {nullptr, choice};
  const bool leads = slots_ == Slots::not_yet && are_slots_due(situation);
  if (leads) begin_search();
  const auto make_work = [&](const Collective& call) {
    return is_searching_ ? work_during_search(call, situation, leads) : work_for(call, choice);
  };
  auto work = collective.may_be_on_gpu ? staged_work(collective, make_work) : make_work(collective);
  Begun begun{nullptr, choice};
  if (is_searching_) {
    const Slots outcome = search_->outcome();
    begun.choice = choose(situation, outcome == Slots::not_yet ? Slots::available : outcome);
  }
  begun.request = std::make_unique<Request>(runtime_->scheduler, collective.op, std::move(work),
                                            std::move(notifier));
  return begun;
}

}  // namespace copse::coll
