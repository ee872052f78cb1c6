#pragma once

#include <optional>

#include "base/scratch.hpp"
#include "coll/executor.hpp"
#include "coll/flat.hpp"
#include "coll/group.hpp"

namespace copse::coll {

// A scatterv, gatherv, alltoallv or alltoallw whose algorithm needs the length of the longest
// block. A short allreduce finds that first. If it shows that the algorithm would not pay, or that
// some receiver expects another length than is sent, each block goes straight to its rank instead.
class MeasuredBlocks : Immovable {
 public:
  static constexpr bool uses_messages = true;

  MeasuredBlocks(const Collective& call, const Plan& plan, const Group& group, const Route& route,
                 WorkspacePool& workspaces, node::Channel& channel);

  Progress advance();
  Doorbell& doorbell() const { return doorbell_; }
  Awaited awaited() const { return executor_ ? executor_->awaited() : Awaited::memory; }
  static bool needs_polling() { return true; }
  static Remaining remaining() { return {.uses_operands = true, .needs_program = true}; }

 private:
  struct Measures {
    std::uint64_t longest_bytes = 0;
    std::uint64_t most_sent_bytes = 0;  // by any rank
    // Each block adds a hash of its ranks and its length at one end, and subtracts it at the other.
    std::uint64_t imbalance = 0;
  };

  static void combine(const std::byte* left, const std::byte* right, std::byte* out,
                      std::size_t bytes, const void* context);
  Turn begin_measuring(node::Channel& channel);
  void for_each_block(auto on_sent, auto on_received) const;
  Progress advance_current();
  bool pays_off() const;
  void begin_blocks();
  void pad();
  void unpad() const;

  const Collective& given_;
  Plan plan_;
  const Group& group_;
  Route route_;
  WorkspacePool& workspaces_;
  Doorbell& doorbell_;
  Measures measures_;
  Collective call_;  // first the allreduce, and then the blocks
  Scratch padded_;
  bool is_measuring_ = true;
  std::optional<Flat> kernel_;
  std::optional<Executor> executor_;
  Turn blocks_turn_;
};

}  // namespace copse::coll
