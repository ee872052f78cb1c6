#pragma once

#include <array>
#include <optional>

#include "coll/executor.hpp"
#include "coll/group.hpp"

namespace copse::coll {

// A scatter or gather along a tree, whose receivers may have more room than is sent. Relays and the
// choice of the tree need the true length of a block, so a prelude announces it: in a scatter from
// the root to all, and in a gather from one sender to the root.
class AnnouncedBlocks : Immovable {
 public:
  static constexpr bool uses_messages = true;

  // `plan` is the choice for `situation`, which has this rank's own length.
  AnnouncedBlocks(const Collective& call, const Plan& plan, const Situation& situation,
                  const Group& group, const Route& route, WorkspacePool& workspaces);

  Progress advance();
  Doorbell& doorbell() const { return route_.router.doorbell(); }
  bool awaits_other_nodes() const {
    return (prelude_ && prelude_->awaits_other_nodes()) ||
           (blocks_ && blocks_->awaits_other_nodes());
  }
  Remaining remaining() const;

 private:
  void begin_prelude();
  void begin_blocks();
  void shorten();
  void place_gathered_blocks() const;

  const Collective& given_;
  Collective call_;
  Plan plan_;
  Situation situation_;
  const Group& group_;
  Route route_;
  WorkspacePool& workspaces_;
  std::size_t block_bytes_;
  std::array<int, 2> pair_{};  // the job's ranks of a gather's announcer and root
  Collective announcement_;
  Scratch gathered_;  // the blocks, without their spare room
  std::optional<Executor> prelude_;
  std::optional<Executor> blocks_;
  bool has_begun_blocks_ = false;
};

}  // namespace copse::coll
