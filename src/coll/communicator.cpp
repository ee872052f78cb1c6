#include "coll/communicator.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "coll/shm/collect.hpp"
#include "coll/shm/exchange.hpp"
#include "coll/shm/fold.hpp"
#include "coll/shm/spread.hpp"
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

constexpr std::size_t remembered_choices = 16;

// Calls that never have to wait must not starve the host runtime.
constexpr std::uint64_t calls_between_host_turns = 256;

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

Communicator::Members all_ranks(int ranks) {
  std::vector<int> members(ranks);
  std::iota(members.begin(), members.end(), 0);
  return std::make_shared<const std::vector<int>>(std::move(members));
}

Nodes nodes_of(const p2p::Placement& placement, std::vector<int> members) {
  for (int& member : members) member = placement.node_of(member);
  return Nodes(members);
}

Slots initial_slots(const Nodes& nodes) {
  if (nodes.count() > 1) return Slots::several_nodes;
  return nodes.largest() == 1 ? Slots::available : Slots::not_yet;  // one rank needs none
}

}  // namespace

Communicator::Communicator(Engine& engine)
    : Communicator(engine, all_ranks(engine.ranks()), world_context) {
  if (runtime_ == nullptr || slots_ != Slots::not_yet) return;
  begin_search();
  runtime_->scheduler.run(*search_);
  settle_slots({});
}

Communicator::Communicator(Engine& engine, Members members, std::uint64_t context,
                           const Selector* selector)
    : runtime_(engine.runtime()),
      selector_(selector != nullptr ? *selector : engine.selector()),
      members_(std::move(members)),
      context_(context),
      nodes_(nodes_of(engine.placement(), *members_)),
      size_(static_cast<int>(members_->size())),
      rank_(static_cast<int>(std::ranges::find(*members_, engine.rank()) - members_->begin())),
      slots_(initial_slots(nodes_)),
      next_slot_search_(calls_before_slots) {
  if (rank_ == size_) fail(Fault::argument, "rank {} is not a member", engine.rank());
  if (engine.settings().profiling) {
    ledger_ = std::make_shared<profile::Ledger>(
        engine.profile(), context == world_context ? "world" : fmt::format("{:016x}", context));
  }
}

Communicator::Communicator(Communicator& parent, Branch)
    : runtime_(parent.runtime_),
      selector_(parent.selector_),
      members_(parent.members_),
      context_(mix(mix(parent.context_, digest("branch")), ++parent.calls_)),
      nodes_(parent.nodes_),
      size_(parent.size_),
      rank_(parent.rank_),
      started_form_(Form::persistent),
      slots_(initial_slots(nodes_)),
      next_slot_search_(0),
      ledger_(parent.ledger_) {}

Situation Communicator::count_call(const Collective& collective) {
  failure_.throw_if_any();
  ++calls_;
  const bool is_known = traits(collective.op).shape != Shape::unknown;
  Situation situation{.op = collective.op,
                      .ranks = size_,
                      .bytes = is_known ? collective.bytes : 0,
                      .nodes = &nodes_};
  if (collective.reduction != nullptr) {
    situation.element_bytes = std::max<std::size_t>(collective.reduction->element_bytes, 1);
    if (!collective.reduction->commutative) situation.root = collective.root;
    situation.exact = collective.reduction->exact;
    situation.commutative = collective.reduction->commutative;
  }
  return situation;
}

Choice Communicator::choose(Situation situation, Slots slots) {
  situation.slots = slots;
  if (slots == Slots::available) return selector_.choose(situation);
  recent_choices_.resize(remembered_choices);
  const std::uint64_t hash = mix(index(situation.op), situation.bytes) + static_cast<int>(slots);
  auto& [known, choice] = recent_choices_[hash % remembered_choices];
  if (known != situation) {
    choice = selector_.choose(situation);
    known = situation;
  }
  return choice;
}

bool Communicator::are_slots_due(const Situation& situation) const {
  if (is_searching_ || (slots_ != Slots::not_yet && slots_ != Slots::exhausted)) return false;
  const Choice wish = selector_.choose(situation);
  const bool is_urgent =
      slots_ == Slots::not_yet && (wish.by_user || situation.bytes >= bytes_worth_slots);
  return wish.kind() == Kind::shared_memory && (is_urgent || calls_ > next_slot_search_);
}

void Communicator::begin_search() {
  const int boards =
      started_form_ == Form::persistent ? boards_for_persistent_calls : shm::BoardPool::board_count;
  search_ = std::make_shared<SlotSearch>(runtime_->boards, boards, selector_.catalogue(),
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
  return {runtime_->transport, *members_, nodes_, rank_, context_, call_number};
}

// Gives `use` a function that makes the chosen state machine from the arguments.
void Communicator::dispatch(const Collective& collective, const Choice& choice, auto use) {
  using Arguments = const Collective&;
  const OpTraits& op = traits(collective.op);

  if ((size_ == 1 && !is_among_neighbors(op.op)) || collective.is_empty_on_all_ranks()) {
    return use([&](Arguments call) { return LocalCopy(call, runtime_->transport.doorbell()); });
  }
  if (choice.kind() == Kind::schedule) {
    return use([&](Arguments call) {
      return Executor(call, choice.plan, route(calls_), runtime_->workspaces);
    });
  }
  shm::Channel& channel = search_->channel();
  if (op.family == Op::alltoall || op.shape == Shape::unknown) {
    return use([&](Arguments call) { return shm::Exchange(channel, call); });
  }
  if (op.family == Op::bcast || op.family == Op::scatter) {
    return use([&](Arguments call) { return shm::Spread(channel, call); });
  }
  if (!op.reduces) return use([&](Arguments call) { return shm::Collect(channel, call); });
  if (op.family == Op::reduce_scatter) {
    return use([&](Arguments call) { return shm::ScatteredFold(channel, call); });
  }
  if (shm::SlicedFold::pays_off(size_, collective)) {
    return use([&](Arguments call) { return shm::SlicedFold(channel, call); });
  }
  use([&](Arguments call) { return shm::DirectFold(channel, call); });
}

void Communicator::execute(const Collective& collective, const Choice& choice) {
  dispatch(collective, choice, [&](auto make) {
    auto machine = make(collective);
    runtime_->scheduler.run(machine);
  });
}

Choice Communicator::run(const Collective& collective) try {
  const Clock::time_point began = ledger_ ? Clock::now() : Clock::time_point();
  const Situation situation = count_call(collective);
  if (slots_ != Slots::available) settle_slots(situation);
  const Choice choice = choose(situation, slots_);
  if (choice.kind() == Kind::mpi) return choice;
  if (needs_detaching(collective)) {
    Scratch room;
    execute(detached(collective, room), choice);
  } else {
    execute(collective, choice);
  }
  if (calls_ % calls_between_host_turns == 0) runtime_->scheduler.progress();
  if (ledger_) ledger_->record(choice.label(), collective.bytes, size_, Clock::now() - began);
  return choice;
} catch (...) {
  failure_.keep(Error::current());
  throw;
}

// A persistent call cannot change hands later. So it waits for its slots if the MPI would have to
// run it without them, and otherwise leaves the search to its first start.
Choice Communicator::prepare(const Collective& collective) {
  const Situation situation = count_call(collective);
  if (choose(situation, slots_).kind() == Kind::mpi) settle_slots(situation);
  return choose(situation, slots_);
}

std::unique_ptr<Request::Work> Communicator::work_for(const Collective& collective,
                                                      const Choice& choice) {
  const Account account{failure_, ledger_.get(), choice.label(started_form_), size_};
  std::unique_ptr<Request::Work> work;
  dispatch(collective, choice, [&](auto make) {
    work = std::make_unique<MachineWork<decltype(make(collective))>>(collective, account, make);
  });
  return work;
}

std::unique_ptr<Request::Work> Communicator::work_during_search(const Collective& collective,
                                                                const Situation& situation,
                                                                bool leads) {
  const Slots outcome = search_->outcome();
  if (outcome != Slots::not_yet) return work_for(collective, choose(situation, outcome));
  return std::make_unique<TentativeWork>(search_, leads,
                                         work_for(collective, choose(situation, Slots::available)),
                                         work_for(collective, choose(situation, Slots::exhausted)));
}

// Whether the MPI gets the call depends on `slots_` alone, and not on what this rank has heard.
Communicator::Begun Communicator::start(const Collective& collective, Request::Notifier notifier) {
  const Situation situation = count_call(collective);
  const Choice choice = choose(situation, slots_);
  if (choice.kind() == Kind::mpi) return {nullptr, choice};
  const bool leads = slots_ == Slots::not_yet && are_slots_due(situation);
  if (leads) begin_search();
  auto work = is_searching_ ? work_during_search(collective, situation, leads)
                            : work_for(collective, choice);
  return {std::make_unique<Request>(runtime_->scheduler, collective.op, std::move(work),
                                    std::move(notifier)),
          choice};
}

}  // namespace copse::coll
