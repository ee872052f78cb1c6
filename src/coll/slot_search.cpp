#include "coll/slot_search.hpp"

#include <algorithm>
#include <utility>

namespace copse::coll {

SlotSearch::SlotSearch(shm::BoardPool& pool, int boards, std::shared_ptr<const Team> team,
                       const Route& route, WorkspacePool& workspaces)
    : pool_(pool),
      team_(std::move(team)),
      members_(route.members),
      doorbell_(route.transport.doorbell()),
      own_(pool.claim(static_cast<int>(members_.size()), boards)),
      numbers_(members_.size()),
      allgather_{.op = Op::allgather,
                 .bytes = sizeof own_,
                 .input = {&own_, sizeof own_},
                 .output = {numbers_.data(), numbers_.size() * sizeof own_}},
      channel_(route.rank, pool.localities_of(members_), is_slow_to_rewrite_lines(),
               route.is_lenient) {
  const Algorithm& bruck = team_->selector().catalogue().find(Op::allgather, "bruck");
  executor_ =
      std::make_unique<Executor>(allgather_, Plan{&bruck, bruck.defaults}, route, workspaces);
}

Progress SlotSearch::advance() try {
  const Progress progress = executor_->advance();
  if (progress != Progress::done) return progress;
  executor_.reset();
  outcome_.store(conclude(), std::memory_order_release);
  return progress;
} catch (...) {
  outcome_.store(Slots::exhausted, std::memory_order_release);  // so that nothing waits for it
  throw;
}

Slots SlotSearch::conclude() {
  if (std::ranges::count(numbers_, shm::BoardPool::no_board) > 0) {
    if (own_ != shm::BoardPool::no_board) pool_.unclaim(own_);
    return Slots::exhausted;
  }
  std::vector<shm::Board*> boards(members_.size());
  for (std::size_t i = 0; i < boards.size(); ++i)
    boards[i] = &pool_.board(members_[i], numbers_[i]);
  channel_.open(boards);
  return Slots::available;
}

}  // namespace copse::coll
