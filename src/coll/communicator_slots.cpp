// When a communicator looks for slots in shared memory, and from which call on it uses them.
//
// A call that makes all ranks wait for each other anyway also waits for the search, and settles it.
// Any other call leaves the search to the background, and goes by its outcome.
#include <utility>

#include "coll/communicator.hpp"
#include "coll/work.hpp"

namespace copse::coll {
namespace {

// Agreeing on slots costs about as much as a few calls by messages, and many communicators are
// freed after fewer. One long call repays it at once.
constexpr std::uint64_t calls_before_slots = 8;
constexpr std::size_t bytes_worth_slots = 64 * kib;
constexpr std::uint64_t calls_between_slot_searches = 1024;
// The outcome needs all ranks. Calls that a rank may leave early begin the search so much sooner
// than they use it, so that none of them waits for a rank that is only a little behind.
constexpr std::uint64_t search_lead_calls = 4;
// However many persistent calls a program has, some boards are left for its communicators.
constexpr int boards_for_persistent_calls = 2 * shm::BoardPool::board_count / 3;

}  // namespace

void Communicator::begin_without_slots() {
  if (team_->nodes().count() > 1) slots_ = Slots::several_nodes;
  if (size() == 1) slots_ = Slots::available;  // one rank needs none
  next_slot_search_ = started_form_ == Form::persistent ? 0 : calls_before_slots;
}

void Communicator::claim_slots() {
  if (runtime_ == nullptr || slots_ != Slots::not_yet) return;
  begin_search(0);
  runtime_->scheduler.run(*search_);
  settle_slots({});
}

bool Communicator::are_slots_due(Situation situation) const {
  if (is_searching_ || (slots_ != Slots::not_yet && slots_ != Slots::exhausted)) return false;
  const bool is_early = may_leave_early(situation.op, situation.bytes);
  const Choice wish = choose(situation, Slots::available);
  const bool is_urgent = slots_ == Slots::not_yet &&
                         (wish.by_user || (!is_early && situation.bytes >= bytes_worth_slots));
  return wish.kind() == Algorithm::Kind::shared_memory &&
         (is_urgent || calls_ + (is_early ? search_lead_calls : 0) > next_slot_search_);
}

// The search takes the number of the current call, which gets the next.
void Communicator::begin_search(std::uint64_t lead_calls) {
  const int boards =
      started_form_ == Form::persistent ? boards_for_persistent_calls : shm::BoardPool::board_count;
  search_ =
      std::make_shared<SlotSearch>(runtime_->boards, boards, team_, route(), runtime_->workspaces);
  ++calls_;
  is_searching_ = true;
  first_early_call_with_slots_ = calls_ + lead_calls;
  next_slot_search_ = calls_ + calls_between_slot_searches;
}

// For a call that may wait for the other ranks, which it then does on all of them.
void Communicator::settle_slots(const Situation& situation) {
  if (are_slots_due(situation)) {
    begin_search(0);
    runtime_->scheduler.run(*search_);
  }
  if (std::exchange(is_searching_, false)) slots_ = await_search();
}

// A rule of the user's that names `shm` holds from the first call on.
void Communicator::search_in_background(Situation situation) {
  if (slots_ != Slots::not_yet || !are_slots_due(situation)) return;
  begin_search(choose(situation, Slots::available).by_user ? 0 : search_lead_calls);
  if (search_->advance() != Progress::done)
    runtime_->background.add(std::make_unique<SearchWork>(search_), 0);
}

// Under a rule such as `shm,mpi`, the outcome decides who runs the call, so all ranks need it now.
void Communicator::seek_slots_for_blocking_call(Situation situation) {
  const bool falls_to_mpi =
      choose(situation, slots_).kind() == Algorithm::Kind::mpi &&
      choose(situation, Slots::available).kind() == Algorithm::Kind::shared_memory;
  may_leave_early(situation.op, situation.bytes) && !falls_to_mpi ? search_in_background(situation)
                                                                  : settle_slots(situation);
}

// Empty while the call depends on an outcome that this rank has not heard. A buffered send could
// not wait for that with an operator of the program's, so such calls go by what has been settled.
std::optional<Slots> Communicator::slots_during_search(const Collective& collective,
                                                       Situation situation) const {
  const bool has_programs_operator =
      collective.reduction != nullptr && collective.reduction->context != nullptr;
  if (collective.is_empty_on_all_ranks() ||
      choose(situation, Slots::available).kind() != Algorithm::Kind::shared_memory ||
      (may_leave_early(situation.op, situation.bytes) &&
       (calls_ < first_early_call_with_slots_ || has_programs_operator))) {
    return slots_;
  }
  const Slots outcome = search_->outcome();
  return outcome != Slots::not_yet ? std::optional(outcome) : std::nullopt;
}

Slots Communicator::await_search() const {
  runtime_->scheduler.wait_until(search_->doorbell(),
                                 [&] { return search_->outcome() != Slots::not_yet; });
  return search_->outcome();
}

// Before the call is counted. If so, run() would take shared memory too, and would settle nothing.
bool Communicator::has_found_slots_for_plain_call(Op op, std::size_t bytes) const {
  return is_searching_ && may_leave_early(op, bytes) && !team_->shortcuts(op).names_mpi &&
         calls_ + 1 >= first_early_call_with_slots_ && search_->outcome() == Slots::available;
}

}  // namespace copse::coll
