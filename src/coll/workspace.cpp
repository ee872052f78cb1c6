#include "coll/workspace.hpp"

namespace copse::coll {
namespace {

// Fresh memory costs a page fault for every 4 KiB, which can double a call's time. So some is
// kept between calls, but not so much that one huge call leaves its mark for good.
constexpr std::size_t max_kept_bytes = 16 * mib;

std::size_t held_bytes(const Workspace& workspace) {
  std::size_t bytes = workspace.scratch.capacity_bytes() + workspace.left.capacity_bytes() +
                      workspace.right.capacity_bytes();
  for (const Scratch& staging : workspace.spare_staging) bytes += staging.capacity_bytes();
  return bytes;
}

}  // namespace

WorkspacePool::Lease WorkspacePool::take() {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) return Lease(new Workspace, {this});
  Lease lease(spare_.back().release(), {this});
  spare_.pop_back();
  return lease;
}

void WorkspacePool::GiveBack::operator()(Workspace* workspace) const {
  std::unique_ptr<Workspace> owned(workspace);
  if (!owned->active.empty() || held_bytes(*owned) > max_kept_bytes) return;
  const std::scoped_lock lock(pool->mutex_);
  if (pool->spare_.size() < max_spare) pool->spare_.push_back(std::move(owned));
}

}  // namespace copse::coll
