#include "coll/executor.hpp"

#include <algorithm>

#include "coll/flat.hpp"
#include "coll/hazards.hpp"
#include "datav/laid_out_operator.hpp"

namespace copse::coll {

namespace {

// Messages may need staging, so the window also closes once it holds this much.
constexpr std::size_t window_bytes = 8 * mib;

const Schedule& build(const Collective& given, const Plan& plan, const Route& route,
                      Scratch& place) {
  const Call call{.op = given.op,
                  .ranks = static_cast<int>(route.members.size()),
                  .rank = route.rank,
                  .root = given.root,
                  .bytes = given.bytes,
                  .element_bytes = given.reduction != nullptr ? given.reduction->element_bytes : 1,
                  .in_place = given.in_place,
                  .parameters = plan.parameters,
                  .nodes = &route.nodes,
                  .neighbors = given.neighbors,
                  .input_starts = given.input_starts,
                  .output_starts = given.output_starts,
                  .levels = route.levels};
  return *plan.algorithm->build(place.reserve(plan.algorithm->schedule_bytes), call);
}

// A copy of this length takes longer than a poll of the network.
constexpr std::size_t long_step_bytes = 16 * kib;

datav::View scratch_for(const Schedule& schedule, Scratch& room) {
  const std::size_t bytes = schedule.scratch_bytes();
  return {room.reserve(bytes), bytes};
}

// Whether a step may write the caller's buffers, or apply the operator.
bool uses_operands(const Step& step) {
  return step.kind != Step::Kind::send && step.kind != Step::Kind::publish &&
         (step.kind != Step::Kind::copy || step.into.buffer != Buffer::shared);
}

datav::LaidOutOperator::Operand message_operand(const Step& step) {
  using enum datav::LaidOutOperator::Operand;
  return step.kind == Step::Kind::reduce_left ? left : right;
}

// Packs the bytes into `room` unless they are one run already.
std::byte* packed(const datav::Datav& data, std::size_t offset_bytes, std::size_t bytes,
                  Scratch& room) {
  if (std::byte* const start = data.contiguous(offset_bytes, bytes)) return start;
  data.pack(offset_bytes, bytes, room.reserve(bytes));
  return room.data();
}

}  // namespace

Executor::Executor(const Collective& collective, const Plan& plan, const Route& route,
                   WorkspacePool& pool, Turn turn)
    : collective_(collective),
      route_(route),
      turn_(std::move(turn)),
      doorbell_(turn_.is_held() ? turn_.channel().doorbell() : route.router.doorbell()),
      space_(pool.take()),
      schedule_(build(collective, plan, route, space_->schedule)),
      call_(schedule_.call),
      buffers_(call_, collective.input, collective.output, scratch_for(schedule_, space_->scratch)),
      is_in_one_node_(plan.algorithm->sharing == Algorithm::Sharing::in_one_node),
      rounds_(schedule_.rounds()),
      most_open_rounds_(plan.opens_all_rounds ? rounds_ : call_.parameters.window),
      most_open_bytes_(plan.opens_all_rounds ? SIZE_MAX : window_bytes) {
  space_->steps.clear();
  const bool is_flat = Flat::runs(plan, call_.ranks, collective);
  turn_.describe(collective.op, collective.signature(), collective.bytes, is_flat);
  if (turn_.is_held() && !is_flat) shared_.lend_where_possible();
}

Progress Executor::advance() {
  try {
    for (Progress progress = Progress::none;; progress = Progress::some) {
      const Admission admission = admit_steps();
      bool moved = admission != Admission::idle;
      if (!space_->active.empty()) {
        moved |= move_messages();
        // One piece of local work at a time, and only after every message that can go has gone.
        moved |= work_locally();
        retire_rounds();
      }
      if (round_ == rounds_ && space_->active.empty() && !turn_.is_held()) return Progress::done;
      if (admission == Admission::needs_poll) return Progress::some;
      if (moved) continue;
      look_for_failure();
      return progress;
    }
  } catch (...) {
    // The router may still point to our transfers.
    if (needs_router()) route_.router.abandon(Error::current());
    route_.revoke(Error::current());
    throw;
  }
}

void Executor::look_for_failure() {
  needs_router() ? route_.router.throw_if_failed() : route_.router.throw_if_rank_is_lost();
  route_.throw_if_revoked();
  if (!messages_.has_waited_long()) return;
  if (turn_.is_held()) shared_.require_peer();
  if (needs_router()) messages_.require_same_call();
}

Awaited Executor::awaited() const {
  if (open_remote_steps_ > 0) return Awaited::network;
  return space_->active.empty() ? Awaited::memory : Awaited::node;
}

Executor::LastRounds Executor::find_last_rounds() const {
  LastRounds last;
  Steps steps;
  for (int round = std::max(round_, 0); round < rounds_; ++round, steps.clear()) {
    schedule_.emit(round, steps);
    for (const Step& step : steps.all()) {
      if (uses_operands(step)) last.with_operands = round;
      if (goes_by_host(step)) last.by_host = round;
    }
  }
  return last;
}

Remaining Executor::remaining() const {
  if (!last_rounds_) last_rounds_ = find_last_rounds();
  const int unadmitted = round_ + (next_step_ < space_->steps.all().size() ? 0 : 1);
  const bool is_program_driven = !route_.router.moves_in_background();
  Remaining remaining{last_rounds_->with_operands >= unadmitted,
                      is_program_driven && last_rounds_->by_host >= unadmitted,
                      buffers_.bytes_of(Buffer::scratch)};
  for (const ActiveStep* const open : space_->active) {
    if (open->state == ActiveStep::State::finished) continue;
    const bool is_posted_send = open->step.kind == Step::Kind::send &&
                                open->state == ActiveStep::State::moving &&
                                open->message_bytes <= p2p::HostTransport::piece_bytes;
    remaining.uses_operands |= uses_operands(open->step);
    remaining.needs_program |= is_program_driven && !is_posted_send && goes_by_host(open->step);
  }
  return remaining;
}

Executor::Admission Executor::admit_steps() {
  for (Admission admission = Admission::idle;; admission = Admission::moved) {
    // Peers may reuse what they have published two rounds ago, whether or not this rank read it.
    if (turn_.is_held() && turn_.has_come()) turn_.finish_rounds_before(round_ - 1);
    if (next_step_ == space_->steps.all().size()) {
      if (!begin_round()) return admission;
      continue;
    }
    const Step& step = space_->steps.all()[next_step_];
    if (step.uses_shared_memory()) {
      const bool is_long = open_remote_steps_ > 0 && call_.bytes_of(step.into) >= long_step_bytes;
      if (!try_shared_step()) return admission;
      ++next_step_;
      if (is_long) return Admission::needs_poll;
    } else {
      step.is_local() && space_->active.empty() ? work(step) : open(step);
      ++next_step_;
    }
  }
}

// After the last round, it ends the turn instead. False if it can do neither yet.
bool Executor::begin_round() {
  if (round_ + 1 >= rounds_) {
    round_ = rounds_;
    if (!turn_.is_held() || !turn_.has_come()) return false;
    turn_.finish_rounds_before(rounds_);
    if (!shared_.try_end_loans()) return false;
    turn_.pass();
    return true;
  }
  if (open_rounds_ >= most_open_rounds_ || open_bytes_ >= most_open_bytes_) return false;
  space_->steps.clear();
  next_step_ = 0;
  schedule_.emit(++round_, space_->steps);
  return true;
}

// Messages that can go do so first.
bool Executor::try_shared_step() {
  if (!turn_.is_held())
    fail(Fault::argument, "a schedule uses shared memory, but its Algorithm does not say so");
  const auto holds_up = [&](const ActiveStep* earlier) {
    return earlier->state != ActiveStep::State::finished &&
           must_follow(call_, space_->steps.all()[next_step_], earlier->step);
  };
  if (has_new_steps_) move_messages();
  return turn_.has_come() && std::ranges::none_of(space_->active, holds_up) &&
         shared_.attempt(round_, space_->steps, next_step_);
}

void Executor::open(const Step& step) {
  Workspace& space = *space_;
  if (space.active.empty() || space.active.back()->round != round_) ++open_rounds_;
  if (space.spare.empty()) space.spare.push_back(&space.all_steps.emplace_back());
  ActiveStep& current = *space.active.emplace_back(space.spare.back());
  space.spare.pop_back();
  current.step = step;
  current.round = round_;
  current.state = ActiveStep::State::waiting;
  current.cleared = 0;
  current.message_bytes = step.is_local() ? 0 : call_.bytes_of(step.message());
  open_bytes_ += current.message_bytes;
  open_remote_steps_ += is_remote(step) ? 1 : 0;
  has_new_steps_ = true;
}

// A step never has to look again at an earlier one that has stopped holding it up.
bool Executor::is_clear(std::size_t position) const {
  const std::vector<ActiveStep*>& active = space_->active;
  ActiveStep& current = *active[position];
  for (current.cleared = std::max(current.cleared, retired_steps_);
       current.cleared < retired_steps_ + position; ++current.cleared) {
    const ActiveStep& earlier = *active[current.cleared - retired_steps_];
    if (earlier.state != ActiveStep::State::finished &&
        must_follow(call_, current.step, earlier.step)) {
      return false;
    }
  }
  return true;
}

bool Executor::move_messages() {
  has_new_steps_ = false;
  bool moved = false;
  for (std::size_t i = 0; i < space_->active.size(); ++i) {
    ActiveStep& current = *space_->active[i];
    if (current.step.is_local()) continue;
    // A message that is to be folded can land apart, and so need not wait for its operands.
    if (current.state == ActiveStep::State::waiting &&
        (current.step.reduces_message() || is_clear(i))) {
      start(i);
      moved = true;
    }
    if (current.state == ActiveStep::State::moving && !current.step.reduces_message() &&
        current.transfer.is_done()) {
      current.state = ActiveStep::State::finished;
      moved = true;
    }
  }
  return moved;
}

bool Executor::work_locally() {
  Workspace& space = *space_;
  for (std::size_t i = 0; i < space.active.size(); ++i) {
    ActiveStep& current = *space.active[i];
    const Step& step = current.step;
    const bool has_input =
        step.is_local() || (step.reduces_message() && current.transfer.is_done());
    if (current.state == ActiveStep::State::finished || !has_input || !is_clear(i)) continue;
    step.is_local() ? work(step) : fold_message(current);
    current.state = ActiveStep::State::finished;
    return true;
  }
  return false;
}

void Executor::work(const Step& step) const {
  if (step.kind == Step::Kind::copy && step.from.is_one_run() && step.into.is_one_run()) {
    // A rank's own block may have spare room.
    return copy(buffers_.view(step.from), buffers_.view(step.into).excerpt(0, step.from.run.bytes));
  }
  Workspace& space = *space_;
  buffers_.resolve(step.from, space.from);
  buffers_.resolve(step.into, space.into);
  switch (step.kind) {
    case Step::Kind::copy: return copy(space.from, space.into);
    case Step::Kind::prepend: return fold(space.from, space.into);
    default: return fold(space.into, space.from);
  }
}

void Executor::retire_rounds() {
  std::vector<ActiveStep*>& active = space_->active;
  auto end = active.begin();
  for (; end != active.end() && (*end)->state == ActiveStep::State::finished; ++end) {
    if (end + 1 == active.end() || end[1]->round != (*end)->round) --open_rounds_;
    space_->spare.push_back(*end);
    open_bytes_ -= (*end)->message_bytes;
    open_remote_steps_ -= is_remote((*end)->step) ? 1 : 0;
    ++retired_steps_;
  }
  active.erase(active.begin(), end);
}

void Executor::start(std::size_t position) {
  ActiveStep& current = *space_->active[position];
  const Step& step = current.step;
  p2p::Transfer& transfer = current.transfer;
  messages_.address(transfer, step.peer, current.round);
  if (step.reduces_message()) {
    transfer.data.clear();
    transfer.data.append(landing_place(position));
  } else {
    buffers_.resolve(step.message(), transfer.data);
  }
  step.kind == Step::Kind::send ? route_.router.send(transfer) : route_.router.receive(transfer);
  current.state = ActiveStep::State::moving;
}

// Of a message that is to be folded.
datav::View Executor::landing_place(std::size_t position) {
  ActiveStep& current = *space_->active[position];
  const Step& step = current.step;
  const std::size_t bytes = current.message_bytes;
  if (std::vector<Scratch>& spare = space_->spare_staging; !spare.empty()) {
    current.staging = std::move(spare.back());
    spare.pop_back();
  }
  const datav::LaidOutOperator* const laid_out = collective_.reduction->laid_out;
  if (laid_out == nullptr || laid_out_step_ != nullptr || bytes == 0 || !step.from.is_one_run() ||
      !step.into.is_one_run())
    return {current.staging.reserve(bytes), bytes};
  laid_out_step_ = &current;
  const bool is_result_free = !overlap(call_, step.from, step.into) && is_clear(position);
  return laid_out->landing_place(message_operand(step), bytes, current.staging,
                                 is_result_free ? buffers_.view(step.into) : datav::View());
}

void Executor::fold_message(ActiveStep& current) {
  const Step& step = current.step;
  buffers_.resolve(step.from, space_->from);
  buffers_.resolve(step.into, space_->into);
  const bool is_left = step.kind == Step::Kind::reduce_left;
  const datav::Datav& left = is_left ? current.transfer.data : space_->from;
  const datav::Datav& right = is_left ? space_->from : current.transfer.data;
  if (&current == laid_out_step_) {
    collective_.reduction->laid_out->fold_landed(message_operand(step), left.last_view(),
                                                 right.last_view(), space_->into.last_view());
    laid_out_step_ = nullptr;
  } else {
    fold(left, right);
  }
  space_->spare_staging.push_back(std::move(current.staging));
}

// The result goes to the workspace's `into`.
void Executor::fold(const datav::Datav& left, const datav::Datav& right) const {
  const datav::Reduction& reduction = *collective_.reduction;
  if (reduction.view_kernel != nullptr && left.view_count() == 1 && right.view_count() == 1 &&
      space_->into.view_count() == 1) {
    return reduction.view_kernel(left.last_view(), right.last_view(),
                                 space_->into.last_view().excerpt(0, left.bytes()),
                                 reduction.context);
  }
  space_->into.for_each(0, left.bytes(), [&](const datav::View& into, std::size_t offset) {
    const std::size_t bytes = into.bytes();
    const std::byte* const first = packed(left, offset, bytes, space_->left);
    const std::byte* const second = packed(right, offset, bytes, space_->right);
    std::byte* const out = into.is_contiguous() ? into.data() : space_->right.reserve(bytes);
    reduction.fold(first, second, out, bytes);
    if (!into.is_contiguous()) into.unpack(out);
  });
}

}  // namespace copse::coll
