#pragma once

#include "base/waiting.hpp"
#include "coll/collective.hpp"
#include "coll/cost_model.hpp"
#include "coll/route.hpp"
#include "coll/work.hpp"
#include "coll/workspace.hpp"

namespace copse::coll {

// Runs any schedule. It keeps a window of this rank's rounds in flight, and starts each step as
// soon as the steps that touch its data are finished.
class Executor : Immovable {
 public:
  static constexpr bool uses_messages = true;

  Executor(const Collective& collective, const Plan& plan, const Route& route, WorkspacePool& pool);

  // Never waits, and does not poll the router.
  Progress advance();

  Doorbell& doorbell() const { return route_.router.doorbell(); }

  // Whether any open step has a message to or from another node.
  bool awaits_other_nodes() const { return open_remote_steps_ > 0; }
  Remaining remaining() const;

 private:
  bool admit_rounds();
  bool move_messages();
  bool work_locally();
  void retire_rounds();
  void look_for_failure();

  bool is_remote(const Step& step) const {
    return !step.is_local() && !route_.router.is_local(route_.members[step.peer]);
  }
  bool is_clear(std::size_t position) const;
  void start(ActiveStep& current) const;
  void fold_message(ActiveStep& current) const;
  void fold(const datav::Datav& left, const datav::Datav& right) const;
  void resolve(const Region& region, datav::Datav& data) const;

  const Collective& collective_;
  Route route_;
  WorkspacePool::Lease space_;
  const Schedule& schedule_;
  const Call& call_;
  datav::View scratch_;
  bool has_spare_room_;
  std::uint32_t signature_;
  int rounds_;
  std::size_t most_open_rounds_;
  std::size_t most_open_bytes_;
  int next_round_ = 0;
  std::size_t open_rounds_ = 0;
  std::size_t open_bytes_ = 0;  // in the messages of those rounds
  std::size_t open_remote_steps_ = 0;
  std::size_t retired_steps_ = 0;
  std::uint64_t idle_turns_ = 0;
};

}  // namespace copse::coll
