#include "coll/communicator.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>

#include "coll/shm/collect.hpp"
#include "coll/shm/exchange.hpp"
#include "coll/shm/fold.hpp"
#include "coll/shm/spread.hpp"

namespace copse::coll {
namespace {

using Kind = Algorithm::Kind;

// Agreeing on slots costs about as much as a few calls by messages, and many communicators are
// freed after fewer. One long call repays it at once.
constexpr std::uint64_t calls_before_slots = 8;
constexpr std::size_t bytes_worth_slots = 64 * kib;
constexpr std::uint64_t calls_between_slot_searches = 1024;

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

bool needs_detaching(const Collective& call) { return call.in_place && !works_in_place(call.op); }

// The same call with its input moved to `room`.
Collective detached(Collective call, Scratch& room) {
  const std::size_t bytes = call.input.bytes();
  call.input.pack(room.reserve(bytes));
  call.input = {room.data(), bytes};
  call.in_place = false;
  return call;
}

// Keeps a machine and its arguments alive for a request.
template <class Machine>
struct Started final : Request::Work {
  Started(const Collective& given, auto make)
      : call(needs_detaching(given) ? detached(given, room) : given), machine(make(call)) {}
  Progress advance() override { return machine.advance(); }
  Doorbell& doorbell() const override { return machine.doorbell(); }

  Scratch room;
  Collective call;
  Machine machine;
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
  if (runtime_ != nullptr && slots_ == Slots::not_yet) seek_slots();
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
    ledger_ = std::make_unique<profile::Ledger>(
        engine.profile(), context == world_context ? "world" : fmt::format("{:016x}", context));
  }
}

// Only a blocking call may stop to agree on slots, and a call is blocking on all ranks or on none.
Choice Communicator::choose(const Collective& collective, bool may_block) {
  if (failure_) throw Error(*failure_);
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
  if (may_block && (slots_ == Slots::not_yet || slots_ == Slots::exhausted)) {
    const Choice wish = selector_.choose(situation);
    const bool is_urgent =
        slots_ == Slots::not_yet && (wish.by_user || situation.bytes >= bytes_worth_slots);
    if (wish.kind() == Kind::shared_memory && (is_urgent || calls_ > next_slot_search_)) {
      seek_slots();
    }
  }
  situation.slots = slots_;
  if (slots_ == Slots::available) return selector_.choose(situation);
  recent_choices_.resize(remembered_choices);
  auto& [known, choice] =
      recent_choices_[mix(index(situation.op), situation.bytes) % remembered_choices];
  if (known != situation) {
    choice = selector_.choose(situation);
    known = situation;
  }
  return choice;
}

// Every member claims a board and tells the others which. If one has none, all let go.
void Communicator::seek_slots() {
  shm::BoardPool& pool = runtime_->boards;
  const int own = pool.claim(size_);
  std::vector<int> numbers(size_);
  const Collective agreement{.op = Op::allgather,
                             .bytes = sizeof own,
                             .input = {&own, sizeof own},
                             .output = {numbers.data(), numbers.size() * sizeof own}};
  const Algorithm& bruck = selector_.catalogue().find(Op::allgather, "bruck");
  Executor executor(agreement, {&bruck, bruck.defaults}, route(calls_++), runtime_->workspaces);
  runtime_->scheduler.run(executor);

  if (std::ranges::count(numbers, shm::BoardPool::no_board) > 0) {
    if (own != shm::BoardPool::no_board) pool.unclaim(own);
    slots_ = Slots::exhausted;
    next_slot_search_ = calls_ + calls_between_slot_searches;
    return;
  }
  std::vector<shm::Board*> boards(size_);
  for (int i = 0; i < size_; ++i) boards[i] = &pool.board((*members_)[i], numbers[i]);
  channel_ = std::make_unique<shm::Channel>(std::move(boards), rank_);
  slots_ = Slots::available;
}

Route Communicator::route(std::uint64_t call_number) const {
  return {runtime_->transport, *members_, nodes_, rank_, context_, call_number};
}

// Gives `use` a function that makes the chosen state machine from the arguments.
void Communicator::dispatch(const Collective& collective, const Choice& choice, auto use) {
  using Arguments = const Collective&;
  const OpTraits& op = traits(collective.op);
  const bool all_are_empty =
      collective.bytes == 0 && op.op != Op::barrier && op.shape != Shape::unknown;
  if (size_ == 1 || all_are_empty) {
    return use([&](Arguments call) { return LocalCopy(call, runtime_->transport.doorbell()); });
  }
  if (choice.kind() == Kind::schedule) {
    return use([&](Arguments call) {
      return Executor(call, choice.plan, route(calls_), runtime_->workspaces);
    });
  }
  if (op.family == Op::alltoall || op.shape == Shape::unknown) {
    return use([&](Arguments call) { return shm::Exchange(*channel_, call); });
  }
  if (op.family == Op::bcast || op.family == Op::scatter) {
    return use([&](Arguments call) { return shm::Spread(*channel_, call); });
  }
  if (!op.reduces) return use([&](Arguments call) { return shm::Collect(*channel_, call); });
  if (op.family == Op::reduce_scatter) {
    return use([&](Arguments call) { return shm::ScatteredFold(*channel_, call); });
  }
  if (shm::SlicedFold::pays_off(size_, collective)) {
    return use([&](Arguments call) { return shm::SlicedFold(*channel_, call); });
  }
  use([&](Arguments call) { return shm::DirectFold(*channel_, call); });
}

void Communicator::execute(const Collective& collective, const Choice& choice) {
  dispatch(collective, choice, [&](auto make) {
    auto machine = make(collective);
    runtime_->scheduler.run(machine);
  });
}

Choice Communicator::run(const Collective& collective) try {
  const Clock::time_point began = ledger_ ? Clock::now() : Clock::time_point();
  const Choice choice = choose(collective, true);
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
  failure_ = Error::current();
  throw;
}

std::unique_ptr<Request> Communicator::start(const Collective& collective,
                                             Request::Notifier notifier) {
  const Choice choice = choose(collective, false);
  if (choice.kind() == Kind::mpi) {
    fail(Fault::setting, "copse cannot start this {}: {}", name(collective.op), choice.reason);
  }
  if (ledger_) {
    notifier = [this, choice, bytes = collective.bytes, began = Clock::now(),
                notify = std::move(notifier)](const Error* error) {
      ledger_->record(choice.label(), bytes, size_, Clock::now() - began);
      if (notify) notify(error);
    };
  }
  std::unique_ptr<Request> request;
  dispatch(collective, choice, [&](auto make) {
    auto work = std::make_unique<Started<decltype(make(collective))>>(collective, make);

    request = std::make_unique<Request>(runtime_->scheduler, collective.op, std::move(work),
                                        std::move(notifier));
  });
  return request;
}

}  // namespace copse::coll
