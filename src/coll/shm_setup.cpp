#include "coll/shm_setup.hpp"

#include <algorithm>
#include <utility>

namespace copse::coll {

ShmSetup::ShmSetup(shm::SegmentPool& pool, int segments, std::shared_ptr<const Group> group,
                   const Route& route, WorkspacePool& workspaces)
    : pool_(pool),
      group_(std::move(group)),
      members_(route.members),
      doorbell_(route.router.doorbell()),
      own_(pool.claim(static_cast<int>(members_.size()), segments)),
      numbers_(members_.size()),
      allgather_{.op = Op::allgather,
                 .bytes = sizeof own_,
                 .input = {&own_, sizeof own_},
                 .output = {numbers_.data(), numbers_.size() * sizeof own_}},
      channel_(route.rank, pool.localities_of(members_),
               {.is_lenient = route.is_lenient, .is_crowded = pool.is_crowded()}) {
  const Algorithm& bruck = group_->selector().catalogue().find(Op::allgather, "bruck");
  executor_ =
      std::make_unique<Executor>(allgather_, Plan{&bruck, bruck.defaults}, route, workspaces);
}

Progress ShmSetup::advance() try {
  const Progress progress = executor_->advance();
  if (progress != Progress::done) return progress;
  executor_.reset();
  outcome_.store(conclude(), std::memory_order_release);
  return progress;
} catch (...) {
  outcome_.store(ShmState::exhausted, std::memory_order_release);  // so that nothing waits for it
  throw;
}

ShmState ShmSetup::conclude() {
  if (std::ranges::count(numbers_, shm::SegmentPool::no_segment) > 0) {
    if (own_ != shm::SegmentPool::no_segment) pool_.unclaim(own_);
    return ShmState::exhausted;
  }
  std::vector<shm::SharedSegment*> segments(members_.size());
  for (std::size_t i = 0; i < segments.size(); ++i)
    segments[i] = &pool_.segment(members_[i], numbers_[i]);
  channel_.open(segments);
  return ShmState::available;
}

}  // namespace copse::coll
