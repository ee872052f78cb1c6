#pragma once

#include <optional>

#include "base/waiting.hpp"
#include "coll/buffers.hpp"
#include "coll/call_messages.hpp"
#include "coll/collective.hpp"
#include "coll/cost_model.hpp"
#include "coll/route.hpp"
#include "coll/shared_steps.hpp"
#include "coll/work.hpp"
#include "coll/workspace.hpp"

namespace copse::coll {

// Runs any schedule. It admits this rank's steps in order, and keeps a window of rounds in flight.
// An open step starts as soon as the steps that touch its data are finished. A step in shared
// memory is never open: it is taken when it is admitted, and holds up admission until then.
class Executor : Immovable {
 public:
  static constexpr bool uses_messages = true;

  // A schedule that shares memory needs a `turn`.
  Executor(const Collective& collective, const Plan& plan, const Route& route, WorkspacePool& pool,
           Turn turn = {});

  // Never waits, and does not poll the router.
  Progress advance();

  Doorbell& doorbell() const { return doorbell_; }
  Awaited awaited() const;
  // No transfer's completion tells of a change in shared memory.
  bool needs_polling() const { return turn_.is_held(); }
  Remaining remaining() const;

 private:
  // Why admission has stopped.
  enum class Admission : std::uint8_t { idle, moved, needs_poll };
  // The last rounds in which the schedule does what Remaining asks about, or -1.
  struct LastRounds {
    int with_operands = -1;
    int by_host = -1;
  };

  Admission admit_steps();
  bool begin_round();
  bool try_shared_step();
  void open(const Step& step);
  bool move_messages();
  bool work_locally();
  void work(const Step& step) const;
  void retire_rounds();
  void look_for_failure();
  bool needs_router() const { return !is_in_one_node_ || !space_->active.empty(); }

  bool is_remote(const Step& step) const {
    return !step.is_local() && !route_.router.is_local(route_.members[step.peer]);
  }
  bool goes_by_host(const Step& step) const {
    return !step.is_local() && route_.router.goes_by_host(route_.members[step.peer]);
  }
  LastRounds find_last_rounds() const;
  bool is_clear(std::size_t position) const;
  void start(std::size_t position);
  datav::View landing_place(std::size_t position);
  void fold_message(ActiveStep& current);
  void fold(const datav::Datav& left, const datav::Datav& right) const;

  const Collective& collective_;
  Route route_;
  Turn turn_;
  Doorbell& doorbell_;
  WorkspacePool::Lease space_;
  const Schedule& schedule_;
  const Call& call_;
  Buffers buffers_;
  SharedSteps shared_{turn_, buffers_, collective_.reduction};
  bool is_in_one_node_;
  CallMessages messages_{collective_, route_};
  int rounds_;
  std::size_t most_open_rounds_;
  std::size_t most_open_bytes_;
  int round_ = -1;              // whose steps the workspace holds
  std::size_t next_step_ = 0;   // of those
  bool has_new_steps_ = false;  // open ones that have not had the chance to start
  std::size_t open_rounds_ = 0;
  std::size_t open_bytes_ = 0;  // in the messages of those rounds
  std::size_t open_remote_steps_ = 0;
  std::size_t retired_steps_ = 0;
  // The step whose message lands in the operator's layout. That may be far longer than the message,
  // so there is one at a time.
  const ActiveStep* laid_out_step_ = nullptr;
  mutable std::optional<LastRounds> last_rounds_;
};

}  // namespace copse::coll
