#include "coll/workspace.hpp"

namespace copse::coll {
namespace {

std::size_t held_bytes(const Workspace& workspace) {
  std::size_t bytes = workspace.scratch.capacity_bytes() + workspace.left.capacity_bytes() +
                      workspace.right.capacity_bytes() +
                      workspace.all_steps.size() * sizeof(ActiveStep);
  for (const Scratch& staging : workspace.spare_staging) bytes += staging.capacity_bytes();
  return bytes;
}

}  // namespace

WorkspacePool::Lease WorkspacePool::take() {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) return Lease(new Workspace, {this});
  Lease lease(spare_.back().release(), {this});
  spare_.pop_back();
  kept_bytes_ -= lease->kept_bytes;
  return lease;
}

void WorkspacePool::GiveBack::operator()(Workspace* workspace) const {
  std::unique_ptr<Workspace> owned(workspace);
  owned->kept_bytes = held_bytes(*owned);
  if (owned->active.empty() && owned->kept_bytes <= max_kept_bytes) pool->keep(std::move(owned));
}

// The workspaces that have been unused longest are freed to make room.
void WorkspacePool::keep(std::unique_ptr<Workspace> workspace) {
  const std::scoped_lock lock(mutex_);
  kept_bytes_ += workspace->kept_bytes;
  while (spare_.size() == max_spare || kept_bytes_ > max_kept_bytes) {
    kept_bytes_ -= spare_.front()->kept_bytes;
    spare_.erase(spare_.begin());
  }
  spare_.push_back(std::move(workspace));
}

}  // namespace copse::coll
