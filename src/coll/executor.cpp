#include "coll/executor.hpp"

#include <algorithm>
#include <array>

namespace copse::coll {

using datav::View;
using Kind = Step::Kind;
using State = Task::State;

Executor::Executor(const Collective& collective, const Rule& rule, const Route& route,
                   WorkspacePool& pool)
    : collective_(collective),
      schedule_(rule.algorithm->schedule),
      route_(route),
      call_{.op = collective.op,
            .ranks = static_cast<int>(route.members.size()),
            .rank = route.rank,
            .root = collective.root,
            .bytes = collective.bytes,
            .element_bytes =
                collective.reduction != nullptr ? collective.reduction->element_bytes : 1,
            .in_place = collective.in_place,
            .parameters = rule.parameters},
      space_(pool.take()),
      rounds_(schedule_.rounds(call_)) {
  const std::size_t bytes = schedule_.scratch_bytes(call_);
  scratch_ = View(space_->scratch.reserve(bytes), bytes);
}

Progress Executor::advance() {
  p2p::Endpoint& endpoint = route_.transport.endpoint();
  try {
    for (Progress progress = Progress::none;; progress = Progress::some) {
      bool moved = admit_rounds();
      if (space_->active.empty()) return Progress::done;
      moved |= move_messages();
      // One piece of local work at a time, and only after every message that can go has gone.
      moved |= work_locally();
      retire_rounds();
      if (moved) continue;
      endpoint.throw_if_failed();
      return progress;
    }
  } catch (...) {
    endpoint.abandon(Error::current());  // it still points to our transfers
    throw;
  }
}

bool Executor::admit_rounds() {
  Workspace& space = *space_;
  const int first = next_round_;
  for (; next_round_ < rounds_ && open_rounds_ < call_.parameters.window; ++next_round_) {
    space.steps.clear();
    schedule_.emit(call_, next_round_, space.steps);
    if (!space.steps.all().empty()) ++open_rounds_;
    for (const Step& step : space.steps.all()) {
      if (space.spare.empty()) space.spare.push_back(&space.tasks.emplace_back());
      Task& task = *space.active.emplace_back(space.spare.back());
      space.spare.pop_back();
      task.step = step;
      task.round = next_round_;
      task.state = State::waiting;
      task.cleared = 0;
    }
  }
  return next_round_ > first;
}

// A step never has to look again at an earlier one that has stopped holding it up.
bool Executor::is_clear(std::size_t position) const {
  const std::vector<Task*>& active = space_->active;
  Task& task = *active[position];
  for (task.cleared = std::max(task.cleared, retired_steps_);
       task.cleared < retired_steps_ + position; ++task.cleared) {
    const Task& earlier = *active[task.cleared - retired_steps_];
    if (earlier.state != State::finished && must_follow(call_, task.step, earlier.step)) {
      return false;
    }
  }
  return true;
}

bool Executor::move_messages() {
  bool moved = false;
  for (std::size_t i = 0; i < space_->active.size(); ++i) {
    Task& task = *space_->active[i];
    if (task.step.kind == Kind::copy) continue;
    // A message that is to be folded lands apart, and so need not wait for its operands.
    if (task.state == State::waiting && (task.step.reduces() || is_clear(i))) {
      start(task);
      moved = true;
    }
    if (task.state == State::moving && !task.step.reduces() && task.transfer.is_done()) {
      task.state = State::finished;
      moved = true;
    }
  }
  return moved;
}

bool Executor::work_locally() {
  for (std::size_t i = 0; i < space_->active.size(); ++i) {
    Task& task = *space_->active[i];
    const bool has_input =
        task.step.kind == Kind::copy || (task.step.reduces() && task.transfer.is_done());
    if (task.state == State::finished || !has_input || !is_clear(i)) continue;
    resolve(task.step.from, space_->from);
    resolve(task.step.into, space_->into);
    task.step.reduces() ? fold(task) : copy(space_->from, space_->into);
    task.state = State::finished;
    return true;
  }
  return false;
}

void Executor::retire_rounds() {
  std::vector<Task*>& active = space_->active;
  auto end = active.begin();
  for (; end != active.end() && (*end)->state == State::finished; ++end) {
    if (end + 1 == active.end() || end[1]->round != (*end)->round) --open_rounds_;
    space_->spare.push_back(*end);
    ++retired_steps_;
  }
  active.erase(active.begin(), end);
}

void Executor::start(Task& task) const {
  const Step& step = task.step;
  p2p::Transfer& transfer = task.transfer;
  transfer.peer = route_.members[step.peer];
  transfer.tag = p2p::Tag::collective(route_.context, route_.call_number, task.round);
  resolve(step.kind == Kind::send ? step.from : step.into, transfer.data);
  if (step.reduces()) {
    const std::size_t bytes = transfer.data.bytes();
    transfer.data.clear();
    transfer.data.append({task.staging.reserve(bytes), bytes});
  }
  p2p::Endpoint& endpoint = route_.transport.endpoint();
  step.kind == Kind::send ? endpoint.send(transfer) : endpoint.receive(transfer);
  task.state = State::moving;
}

void Executor::fold(const Task& task) const {
  const datav::Datav& from = space_->from;
  space_->into.for_each(0, from.bytes(), [&](const View& into, std::size_t offset) {
    std::byte* const message = task.staging.data() + offset;
    std::byte* operand = from.contiguous(offset, into.bytes());
    if (operand == nullptr) {
      operand = space_->operand.reserve(into.bytes());
      from.pack(offset, into.bytes(), operand);
    }
    const bool message_first = task.step.kind == Kind::reduce_left;
    collective_.reduction->fold(message_first ? message : operand,
                                message_first ? operand : message,
                                into.is_contiguous() ? into.data() : message, into.bytes());
    if (!into.is_contiguous()) into.unpack(message);
  });
}

void Executor::resolve(const Region& region, datav::Datav& data) const {
  const std::array buffers{&collective_.input, &collective_.output, &scratch_};
  const View& buffer = *buffers[static_cast<std::size_t>(region.buffer)];
  data.clear();
  call_.for_each_run(region, [&](std::size_t offset, std::size_t bytes) {
    data.append(buffer.excerpt(offset, bytes));
  });
}

}  // namespace copse::coll
