#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "coll/executor.hpp"
#include "coll/flat.hpp"
#include "coll/group.hpp"

namespace copse::coll {

// A scatter or gather whose receivers may have more room than is sent. Relays, pieces and the
// choice of the algorithm need the true length of a block, so one rank announces it: in a scatter
// the root to all, and in a gather one sender to the root. Within one node its first publication
// does that, and otherwise a prelude.
class AnnouncedBlocks : Immovable {
 public:
  static constexpr bool uses_messages = true;

  // `plan` is the choice for `situation`, which has this rank's own length. `channel` is null if no
  // length could lead to a plan that shares memory.
  AnnouncedBlocks(const Collective& call, const Plan& plan, const Situation& situation,
                  const Group& group, const Route& route, WorkspacePool& workspaces,
                  node::Channel* channel);

  Progress advance();
  Doorbell& doorbell() const { return doorbell_; }
  Awaited awaited() const {
    return std::max(prelude_ ? prelude_->awaited() : Awaited::memory,
                    blocks_ ? blocks_->awaited() : Awaited::memory);
  }
  bool needs_polling() const { return has_channel_; }
  Remaining remaining() const;

 private:
  int announcer() const;
  Turn begin_prelude(node::Channel* channel);
  bool knows_length();
  void begin_blocks();
  void choose_again();
  void shorten();
  void place_gathered_blocks() const;

  const Collective& given_;
  Collective call_;
  Plan plan_;
  Situation situation_;
  const Group& group_;
  Route route_;
  WorkspacePool& workspaces_;
  Doorbell& doorbell_;
  bool has_channel_;
  bool is_in_band_;  // it needs no prelude
  std::size_t block_bytes_;
  std::array<int, 2> pair_{};  // the job's ranks of a gather's announcer and root
  Collective announcement_;
  Scratch gathered_;  // the blocks, without their spare room
  std::optional<Executor> prelude_;
  std::optional<Executor> blocks_;
  std::optional<Flat> kernel_;  // in place of that, if the true length is short
  bool has_begun_blocks_ = false;
  Turn blocks_turn_;
};

}  // namespace copse::coll
