// When a dispatcher sets up its shared memory, and from which call on it uses it.
//
// A call that makes all ranks wait for each other anyway also waits for the set-up, and settles it.
// Any other call leaves the set-up to the background, and goes by its outcome.
#include <utility>

#include "coll/machine_work.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::runtime {
namespace {

using coll::shm::SegmentPool;

// A set-up costs about as much as a few calls by messages, and many communicators are freed after
// fewer. One long call repays it at once.
constexpr std::uint64_t calls_before_setup = 8;
constexpr std::size_t bytes_worth_setup = 64 * kib;
constexpr std::uint64_t calls_between_setups = 1024;
// The outcome needs all ranks. Calls that a rank may leave early begin the set-up so much sooner
// than they use it, so that none of them waits for a rank that is only a little behind.
constexpr std::uint64_t setup_lead_calls = 4;
// However many persistent calls a program has, some shared segments are left for its communicators.
constexpr int segments_for_persistent_calls = 2 * SegmentPool::segment_count / 3;

}  // namespace

void Dispatcher::begin_without_shm() {
  if (group_->nodes().count() > 1) shm_state_ = ShmState::several_nodes;
  if (size() == 1) shm_state_ = ShmState::available;  // one rank needs none
  next_setup_call_ = calls_before_setup;
}

void Dispatcher::set_up_shared_memory() {
  if (router_ == nullptr || shm_state_ != ShmState::not_yet) return;
  begin_setup(0);
  progress_.run(*setup_);
  settle_shm({});
}

bool Dispatcher::is_setup_due(Situation situation) const {
  if (is_setting_up_ || (shm_state_ != ShmState::not_yet && shm_state_ != ShmState::exhausted))
    return false;
  const bool is_early = may_leave_early(situation.op, situation.bytes);
  const coll::Choice wanted = choose(situation, ShmState::available);
  const bool is_urgent = shm_state_ == ShmState::not_yet &&
                         (wanted.by_user || (!is_early && situation.bytes >= bytes_worth_setup));
  return wanted.kind() == Algorithm::Kind::shared_memory &&
         (is_urgent || calls_ + (is_early ? setup_lead_calls : 0) > next_setup_call_);
}

// The set-up takes the number of the current call, which gets the next.
void Dispatcher::begin_setup(std::uint64_t lead_calls) {
  const int segments = is_persistent_ ? segments_for_persistent_calls : SegmentPool::segment_count;
  setup_ = std::make_shared<coll::ShmSetup>(runtime_.segments(), segments, group_, route(),
                                            runtime_.workspaces());
  ++calls_;
  is_setting_up_ = true;
  first_early_call_with_shm_ = calls_ + lead_calls;
  next_setup_call_ = calls_ + calls_between_setups;
}

// For a call that may wait for the other ranks, which it then does on all of them.
void Dispatcher::settle_shm(const Situation& situation) {
  if (is_setup_due(situation)) {
    begin_setup(0);
    progress_.run(*setup_);
  }
  if (std::exchange(is_setting_up_, false)) shm_state_ = await_setup();
}

// A rule of the user's that names `shm` holds from the first call on.
void Dispatcher::set_up_in_background(Situation situation) {
  if (shm_state_ != ShmState::not_yet || !is_setup_due(situation)) return;
  begin_setup(choose(situation, ShmState::available).by_user ? 0 : setup_lead_calls);
  if (setup_->advance() == Progress::done) return;
  progress_.start(nullptr, nullptr, [&](p2p::CompletionListener&) {
    return std::make_unique<coll::ShmSetupWork>(setup_);
  });
}

// Under a rule such as `shm,mpi`, the outcome decides who runs the call, so all ranks need it now.
void Dispatcher::seek_shm_for_blocking_call(Situation situation) {
  const bool falls_to_mpi =
      choose(situation, shm_state_).kind() == Algorithm::Kind::mpi &&
      choose(situation, ShmState::available).kind() == Algorithm::Kind::shared_memory;
  may_leave_early(situation.op, situation.bytes) && !falls_to_mpi ? set_up_in_background(situation)
                                                                  : settle_shm(situation);
}

// Empty while the call depends on an outcome that this rank has not heard. A buffered send could
// not wait for that with an operator of the program's, so such calls go by what has been settled.
std::optional<coll::ShmState> Dispatcher::shm_during_setup(const coll::Collective& call,
                                                           Situation situation) const {
  const bool has_programs_operator =
      call.reduction != nullptr && call.reduction->context != nullptr;
  if (call.is_empty_on_all_ranks() ||
      choose(situation, ShmState::available).kind() != Algorithm::Kind::shared_memory ||
      (may_leave_early(situation.op, situation.bytes) &&
       (calls_ < first_early_call_with_shm_ || has_programs_operator))) {
    return shm_state_;
  }
  const ShmState outcome = setup_->outcome();
  return outcome != ShmState::not_yet ? std::optional(outcome) : std::nullopt;
}

coll::ShmState Dispatcher::await_setup() const {
  progress_.wait_until([&] { return setup_->outcome() != ShmState::not_yet; });
  return setup_->outcome();
}

// Before a plain call is counted. If so, the general path would take shared memory too.
bool Dispatcher::has_setup_succeeded_for(Op op) const {
  return is_setting_up_ && !group_->shortcuts(op).names_mpi &&
         calls_ + 1 >= first_early_call_with_shm_ && setup_->outcome() == ShmState::available;
}

}  // namespace copse::runtime
