#include "coll/executor.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "coll/hazards.hpp"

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
                  .output_starts = given.output_starts};
  return *plan.algorithm->build(place.reserve(plan.algorithm->schedule_bytes), call);
}

// Some hundred microseconds of waiting, so that calls in good order never pay for a search.
constexpr std::uint64_t idle_turns_before_suspicion = 1024;

std::uint32_t signature_of(const Collective& call, bool has_spare_room) {
  const bool has_common_length = traits(call.op).shape != Shape::unknown && !has_spare_room;
  return static_cast<std::uint32_t>(
      mix(mix(index(call.op), call.root), has_common_length ? call.bytes : 0));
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
                   WorkspacePool& pool)
    : collective_(collective),
      route_(route),
      space_(pool.take()),
      schedule_(build(collective, plan, route, space_->schedule)),
      call_(schedule_.call),
      has_spare_room_(route.is_lenient && tells_lengths(collective.op)),
      signature_(signature_of(collective, has_spare_room_)),
      rounds_(schedule_.rounds()),
      most_open_rounds_(plan.opens_all_rounds ? rounds_ : call_.parameters.window),
      most_open_bytes_(plan.opens_all_rounds ? SIZE_MAX : window_bytes) {
  const std::size_t bytes = schedule_.scratch_bytes();
  scratch_ = datav::View(space_->scratch.reserve(bytes), bytes);
}

Progress Executor::advance() {
  try {
    for (Progress progress = Progress::none;; progress = Progress::some) {
      bool moved = admit_rounds();
      if (space_->active.empty()) return Progress::done;
      moved |= move_messages();
      // One piece of local work at a time, and only after every message that can go has gone.
      moved |= work_locally();
      retire_rounds();
      if (moved) continue;
      look_for_failure();
      return progress;
    }
  } catch (...) {
    route_.router.abandon(Error::current());  // the router still points to our transfers
    route_.revoke(Error::current());
    throw;
  }
}

void Executor::look_for_failure() {
  route_.router.throw_if_failed();
  route_.throw_if_revoked();
  ++idle_turns_;
  if (idle_turns_ >= idle_turns_before_suspicion && std::has_single_bit(idle_turns_))
    route_.router.require_same_call(route_.tag(0), signature_);
}

Remaining Executor::remaining() const {
  const bool has_more_rounds = next_round_ < rounds_;
  const bool is_program_driven = !route_.router.moves_in_background() && route_.nodes.count() > 1;
  Remaining remaining{has_more_rounds, has_more_rounds && is_program_driven, scratch_.bytes()};
  for (const ActiveStep* const open : space_->active) {
    if (open->state == ActiveStep::State::finished) continue;
    const bool is_send = open->step.kind == Step::Kind::send;
    const bool is_posted_send = is_send && open->state == ActiveStep::State::moving &&
                                open->message_bytes <= p2p::HostTransport::piece_bytes;
    remaining.uses_operands |= !is_send;
    remaining.needs_program |= is_program_driven && !is_posted_send && !open->step.is_local() &&
                               route_.router.goes_by_host(route_.members[open->step.peer]);
  }
  return remaining;
}

bool Executor::admit_rounds() {
  Workspace& space = *space_;
  const int first = next_round_;
  for (;
       next_round_ < rounds_ && open_rounds_ < most_open_rounds_ && open_bytes_ < most_open_bytes_;
       ++next_round_) {
    space.steps.clear();
    schedule_.emit(next_round_, space.steps);
    if (!space.steps.all().empty()) ++open_rounds_;
    for (const Step& step : space.steps.all()) {
      if (space.spare.empty()) space.spare.push_back(&space.all_steps.emplace_back());
      ActiveStep& current = *space.active.emplace_back(space.spare.back());
      space.spare.pop_back();
      current.step = step;
      current.round = next_round_;
      current.state = ActiveStep::State::waiting;
      current.cleared = 0;
      current.message_bytes = step.is_local() ? 0 : call_.bytes_of(step.message());
      open_bytes_ += current.message_bytes;
      open_remote_steps_ += is_remote(step) ? 1 : 0;
    }
  }
  return next_round_ > first;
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
  bool moved = false;
  for (std::size_t i = 0; i < space_->active.size(); ++i) {
    ActiveStep& current = *space_->active[i];
    if (current.step.is_local()) continue;
    // A message that is to be folded lands apart, and so need not wait for its operands.
    if (current.state == ActiveStep::State::waiting &&
        (current.step.reduces_message() || is_clear(i))) {
      start(current);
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
    resolve(step.from, space.from);
    resolve(step.into, space.into);
    switch (step.kind) {
      case Step::Kind::copy: copy(space.from, space.into); break;
      case Step::Kind::prepend: fold(space.from, space.into); break;
      case Step::Kind::append: fold(space.into, space.from); break;
      default: fold_message(current);
    }
    current.state = ActiveStep::State::finished;
    return true;
  }
  return false;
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

void Executor::start(ActiveStep& current) const {
  const Step& step = current.step;
  p2p::Transfer& transfer = current.transfer;
  transfer.peer = route_.members[step.peer];
  transfer.tag = route_.tag(current.round);
  transfer.listener = route_.listener;
  transfer.signature = signature_;
  transfer.has_spare_room = has_spare_room_;
  if (step.reduces_message()) {
    if (std::vector<Scratch>& spare = space_->spare_staging; !spare.empty()) {
      current.staging = std::move(spare.back());
      spare.pop_back();
    }
    transfer.data.clear();
    transfer.data.append({current.staging.reserve(current.message_bytes), current.message_bytes});
  } else {
    resolve(step.message(), transfer.data);
  }
  step.kind == Step::Kind::send ? route_.router.send(transfer) : route_.router.receive(transfer);
  current.state = ActiveStep::State::moving;
}

void Executor::fold_message(ActiveStep& current) const {
  const datav::Datav& message = current.transfer.data;
  current.step.kind == Step::Kind::reduce_left ? fold(message, space_->from)
                                               : fold(space_->from, message);
  space_->spare_staging.push_back(std::move(current.staging));
}

// The result goes to the workspace's `into`.
void Executor::fold(const datav::Datav& left, const datav::Datav& right) const {
  space_->into.for_each(0, left.bytes(), [&](const datav::View& into, std::size_t offset) {
    const std::size_t bytes = into.bytes();
    const std::byte* const first = packed(left, offset, bytes, space_->left);
    const std::byte* const second = packed(right, offset, bytes, space_->right);
    std::byte* const out = into.is_contiguous() ? into.data() : space_->right.reserve(bytes);
    collective_.reduction->fold(first, second, out, bytes);
    if (!into.is_contiguous()) into.unpack(out);
  });
}

void Executor::resolve(const Region& region, datav::Datav& data) const {
  const std::array buffers{&collective_.input, &collective_.output, &scratch_};
  const datav::View& buffer = *buffers[static_cast<std::size_t>(region.buffer)];
  data.clear();
  call_.for_each_run(region,
                     [&](Run run) { data.append(buffer.excerpt(run.offset_bytes, run.bytes)); });
}

}  // namespace copse::coll
