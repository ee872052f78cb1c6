#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "base/scratch.hpp"
#include "copse/schedule.hpp"
#include "p2p/transfer.hpp"

namespace copse::coll {

// A step that the executor has admitted.
struct ActiveStep {
  enum class State : std::uint8_t { waiting, moving, finished };

  Step step;
  int round = 0;
  State state = State::finished;
  std::size_t cleared = 0;  // steps before this number no longer hold it up
  std::size_t message_bytes = 0;
  p2p::Transfer transfer;
  Scratch staging;  // a message that is to be folded
};

// All the memory that running a schedule takes. It is reused, so that a call allocates nothing.
struct Workspace {
  Scratch schedule;
  Steps steps;
  std::deque<ActiveStep> all_steps;  // a deque, so that they never move
  std::vector<ActiveStep*> spare;
  std::vector<ActiveStep*> active;  // in the order of the schedule
  std::vector<Scratch> spare_staging;
  Scratch scratch;
  // Operands, packed, where they are scattered in the user's memory.
  Scratch left;
  Scratch right;
  datav::Datav from;
  datav::Datav into;
  std::size_t kept_bytes = 0;  // in its buffers, while the pool has it
};

// Keeps workspaces between calls. Thread-safe.
class WorkspacePool {
 public:
  struct GiveBack {
    WorkspacePool* pool;
    void operator()(Workspace* workspace) const;
  };
  using Lease = std::unique_ptr<Workspace, GiveBack>;

  // Fresh memory costs a page fault for every 4 KiB, which can double a call's time. So some is
  // kept between calls, but not so much that a long job's largest calls leave their mark for good.
  static constexpr std::size_t max_kept_bytes = 16 * mib;

  Lease take();

 private:
  // This many calls may be under way without allocating.
  static constexpr std::size_t max_spare = 256;

  void keep(std::unique_ptr<Workspace> workspace);

  std::mutex mutex_;
  std::size_t kept_bytes_ = 0;
  std::vector<std::unique_ptr<Workspace>> spare_;
};

}  // namespace copse::coll
