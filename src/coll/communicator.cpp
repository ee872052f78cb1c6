#include "coll/communicator.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>

#include "coll/executor.hpp"
#include "coll/shm/collect.hpp"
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

// Calls that never have to wait must not starve the host runtime.
constexpr std::uint64_t calls_between_host_turns = 256;

// A collective of one rank, or of no bytes.
class LocalCopy {
 public:
  static constexpr bool uses_messages = false;

  LocalCopy(const Collective& call, Doorbell& doorbell) : call_(call), doorbell_(doorbell) {}

  Progress advance() const {
    if (call_.bytes > 0 && call_.op != Op::bcast && !call_.in_place) {
      copy(call_.input, call_.output);
    }
    return Progress::done;
  }
  Doorbell& doorbell() const { return doorbell_; }

 private:
  const Collective& call_;
  Doorbell& doorbell_;
};

// Keeps a machine and its arguments alive for a request.
template <class Machine>
struct Started final : Request::Work {
  Started(const Collective& arguments, auto make) : call(arguments), machine(make(call)) {}
  Progress advance() override { return machine.advance(); }

  Collective call;
  Machine machine;
};

Communicator::Members all_ranks(int ranks) {
  std::vector<int> members(ranks);
  std::iota(members.begin(), members.end(), 0);
  return std::make_shared<const std::vector<int>>(std::move(members));
}

Slots initial_slots(const p2p::Placement& placement, const std::vector<int>& members) {
  if (members.size() == 1) return Slots::available;  // it needs none
  const auto is_neighbour = [&](int rank) { return placement.is_neighbour(rank); };
  return std::ranges::all_of(members, is_neighbour) ? Slots::not_yet : Slots::several_nodes;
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
      size_(static_cast<int>(members_->size())),
      rank_(static_cast<int>(std::ranges::find(*members_, engine.rank()) - members_->begin())),
      slots_(initial_slots(engine.placement(), *members_)),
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
  Situation situation{.op = collective.op, .ranks = size_, .bytes = collective.bytes};
  if (collective.reduction != nullptr) {
    situation.element_bytes = collective.reduction->element_bytes;
    situation.commutative = collective.reduction->commutative;
  }
  if (may_block && (slots_ == Slots::not_yet || slots_ == Slots::exhausted)) {
    const Choice wish = selector_.choose(situation);
    const bool is_urgent =
        slots_ == Slots::not_yet && (wish.by_user || collective.bytes >= bytes_worth_slots);
    if (wish.kind() == Kind::shared_memory && (is_urgent || calls_ > next_slot_search_)) {
      seek_slots();
    }
  }
  situation.slots = slots_;
  return selector_.choose(situation);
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
  const Algorithm& bruck = find_algorithm(Op::allgather, "bruck");
  Executor executor(agreement, {&bruck, bruck.defaults},
                    {runtime_->transport, *members_, rank_, context_, calls_++},
                    runtime_->workspaces);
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

// Gives `use` a function that makes the chosen state machine from the arguments.
void Communicator::dispatch(const Collective& collective, const Choice& choice, auto use) {
  using Arguments = const Collective&;
  if (size_ == 1 || (collective.bytes == 0 && collective.op != Op::barrier)) {
    return use([&](Arguments call) { return LocalCopy(call, runtime_->transport.doorbell()); });
  }
  if (choice.kind() == Kind::schedule) {
    return use([&](Arguments call) {
      return Executor(call, *choice.rule, {runtime_->transport, *members_, rank_, context_, calls_},
                      runtime_->workspaces);
    });
  }
  switch (collective.op) {
    case Op::bcast:
    case Op::scatter: return use([&](Arguments call) { return shm::Spread(*channel_, call); });
    case Op::barrier:
    case Op::gather:
    case Op::allgather: return use([&](Arguments call) { return shm::Collect(*channel_, call); });
    case Op::reduce:
    case Op::allreduce:
      if (shm::SlicedFold::pays_off(size_, collective.bytes)) {
        return use([&](Arguments call) { return shm::SlicedFold(*channel_, call); });
      }
      return use([&](Arguments call) { return shm::DirectFold(*channel_, call); });
  }
}

Choice Communicator::run(const Collective& collective) try {
  const Clock::time_point began = ledger_ ? Clock::now() : Clock::time_point();
  const Choice choice = choose(collective, true);
  if (choice.kind() == Kind::mpi) return choice;
  dispatch(collective, choice, [&](auto make) {
    auto machine = make(collective);
    runtime_->scheduler.run(machine);
  });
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
    Doorbell& doorbell = work->machine.doorbell();
    request = std::make_unique<Request>(runtime_->scheduler, collective.op, std::move(work),
                                        doorbell, std::move(notifier));
  });
  return request;
}

}  // namespace copse::coll
